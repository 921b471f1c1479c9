# frozen_string_literal: true

module HeapScope
  module Bounds
    # A bound, as the core takes it. `limit` is nil where it is not known, and `used` is a counter of bytes.
    Cap = Struct.new(:site, :unit, :limit, :used, :needs_time, :unproven, :guarded, :unguarded) do
      # Of several, the one that says most is given, and of those the loosest.
      def rank = [limit ? 1 : 0, unproven ? 0 : 1, needs_time ? 0 : 1, limit || 0]
      def proven(is_proven) = tap { self.unproven = !is_proven }
    end

    # Finds the bound among the effects of one method, with all that it calls.
    class Rules
      STORES = %i[store put].freeze
      EVICTIONS = %i[drop delete].freeze
      # A cache that has an expiry too is given a larger count than this to switch the count off.
      MAX_COUNT = 1_000_000

      def initialize(target, effects)
        @target = target
        @writes = effects.select { _1.kind == :write }.group_by(&:subject)
        @gauges = Gauges.new(target, @writes, effects.select { _1.kind == :store }.map(&:subject))
        @all = effects.filter_map { possible(_1) }
        @effects, others = @all.partition { _1.subject == target }
        @proof = Proof.new(@gauges, of(:store), others.select { _1.kind == :store })
      end

      def proven? = cap && !cap.unproven

      # Not if it only overwrites an entry, moves one, or fills the collection afresh.
      def unbounded? = !proven? && !new_ways(of(:store)).empty? && of(:drop).none? { _1.value == :all }

      def cap
        return if of(*STORES).empty?

        @cap ||= [trim, eviction, refusal, ring, expiry].compact.then do |caps|
          caps.find { !_1.unproven && (_1.unit != :entries || _1.limit.to_f <= MAX_COUNT) } || caps.first || sweep
        end
      end

      # For code that another thread is running. `period` is a timer's.
      def drain(period = nil)
        removal = (of(:drop, :sweep, :trim) + of(:delete).select { timed?(_1) }).find { period || _1.repeats } or return
        by_time(removal, longest_wait(removal, period || pause))
      end

      private

      def of(*kinds) = @effects.select { kinds.include?(_1.kind) }
      def new_ways(stores) = stores.flat_map(&:guard).reject { |way| way.any? { _1.operator == :key? && _1.holds } }
      def timed?(effect) = Ways.deciding(effect.guard).any? { _1.high?(:clock) }
      def by_time(removal, limit) = Cap.new(removal.site, :seconds, limit, nil, true, !@proof.follows?([removal]))

      def pause = @all.select { _1.kind == :wait }.map { Sum.of(_1.value).value }.then { _1.max if _1.all? }

      # It is not known if each round takes one entry, since more may arrive.
      def longest_wait(removal, period)
        period + ages(removal).to_f if period && (timed?(removal) || removal.value == :all)
      end

      # Without the ways that a setting rules out, such as a limit of 0 for none.
      def possible(effect)
        ways = effect.guard.select { |way| way.all? { !@gauges.setting?(_1) || _1.true_now? } }
        effect.dup.tap { _1.guard = ways } if ways.any?
      end

      def trim = of(:trim).filter_map { @gauges.fixed(_1.value, _1.site) }.first&.proven(@proof.follows?(of(:trim)))

      def eviction
        caps = when_high(*EVICTIONS) do |cap, condition|
          cap.proven(@proof.evicts?(of(*EVICTIONS).select { Ways.deciding(_1.guard).include?(condition) }, condition))
        end
        least(caps.reject(&:unproven)) || least(caps)
      end

      # What every store needs too is a check of the state, and no cap.
      def when_high(*kinds)
        conditions = of(*kinds).flat_map { Ways.deciding(_1.guard) } - of(*STORES).flat_map(&:guard).reduce(:&)
        conditions.uniq.filter_map { |condition| @gauges.cap(condition, true)&.then { yield _1, condition } }
      end

      # Each way to each store is below a cap, or leads to an entry that is there already.
      def refusal
        ways = new_ways(of(of(:store).any? ? :store : :put))
        caps = ways.map { |way| least(way.filter_map { @gauges.cap(_1, false) }) }
        caps.max_by { _1.limit || Float::INFINITY } if caps.all?
      end

      def least(caps) = caps.min_by { [_1.unit == :entries ? 0 : 1, _1.limit || Float::INFINITY] }

      def ring
        caps = of(*STORES).map { |store| slots(store.value)&.then { @gauges.fixed(_1, store.site) } }
        caps.first if caps.all?
      end

      # How many values an index has: it is a remainder, or a variable that is given one or is wound back.
      def slots(index)
        return index.limit if index in Below
        return unless (index in Sum) && index.terms.size == 1

        variable = index.terms.keys.first
        @writes.fetch(variable, []).filter_map { (_1.value in Below) ? _1.value.limit : wound_back(_1, variable) }.first
      end

      def wound_back(write, variable)
        condition = Ways.deciding(write.guard).find { _1.high?(variable) } if Sum.of(write.value).terms.empty?
        @gauges.threshold(condition, variable) if condition
      end

      def expiry
        removals = (of(:drop, :sweep) + of(:delete).select(&:repeats)).select { timed?(_1) }
        removals.map { by_time(_1, ages(_1)) }.max_by(&:rank)
      end

      # An entry may wait for its own time and then for the next sweep's, so the times on a way add up.
      def ages(removal)
        times = removal.guard.map { |way| way.filter_map { age(_1.sum) }.uniq.sum }
        [times.max, lifetime].compact.sum.nonzero?
      end

      def age(sum)
        ticks = sum.terms[:clock] if sum in Sum
        sum.without([:clock, *@writes.keys]).value&.fdiv(ticks)&.abs if ticks
      end

      def lifetime = @all.select { _1.kind == :deadline }.filter_map { age(_1.value) }.max

      # Past a length, it drops the entries that a block chooses, which may be none.
      def sweep
        cap = least(when_high(:sweep) { |found, _| found })
        cap&.tap { _1.limit = nil } if cap && (cap.limit.nil? || @target.length <= cap.limit)
      end
    end
  end
end
