# frozen_string_literal: true

module HeapScope
  module Page
    # Lines as the boxes of a flame graph: the app's file, its line, the library's line, the class. Most stacks end in
    # a box too small to draw, so only the boxes that are drawn get their words.
    class Flame
      # Smaller boxes are folded into "other".
      SMALL = 0.002
      CALLS = "A line has what the library code that it calls allocates."
      NUMBERED = /\A(.*)(:\d+)\z/

      class << self
        # Each stack is its lines, of which the first is the app's, their amount, and perhaps their class. What they
        # leave of `whole` was not sampled.
        def boxes(name, stacks, whole, small: SMALL) = new(Format.plain(name), whole, small).draw(stacks)

        def of_objects(endpoint)
          boxes(endpoint.name, endpoint.sites.flat_map { |site| stacks_of(site) }, endpoint.root.allocations)
        end

        def of_bytes(endpoint)
          boxes(endpoint.name, endpoint.byte_sites.map { [[_1[:site]], _1[:bytes]] }, endpoint.root.allocated_bytes)
        end

        private

        # A site knows its callers and its classes apart, so each caller gets the site's mix of classes.
        def stacks_of(site)
          line, all, classes, app_sites = site.values_at(:site, :allocations, :classes, :app_sites)
          callers = app_sites.map { |own, objects| [[own, line], objects] } << [[line], all - app_sites.values.sum]
          callers.flat_map { |lines, part| classes.map { |name, of_class| [lines, part * of_class / all, name] } }
        end
      end

      def initialize(name, whole, small)
        @boxes = [[nil, name, whole.round(3), name]]
        @whole = whole
        @floor = whole * small
        @files = Hash.new { |files, line| files[line] = Format.plain(line)[NUMBERED, 1] }
      end

      def draw(stacks)
        add(0, stacks.group_by { |(own), _| @files[own] || own }) do |file, rows, amount|
          box = place(0, Format.plain(file), amount)
          @files[rows.dig(0, 0, 0)] ? add_lines(box, rows) : add_callees(box, rows)
        end
        missed = (@whole - stacks.sum { _1[1] }).round(3)
        missed.round(1).positive? ? @boxes << [0, Shares::UNSAMPLED, missed, "No sample fell on these"] : @boxes
      end

      private

      # Under its own file, a line is only a number, which fits a narrow box.
      def add_lines(parent, stacks)
        add(parent, stacks.group_by { |(own), _| own }) do |own, rows, amount|
          line = Format.plain(own)
          add_callees(box(parent, line[NUMBERED, 2], amount, line), rows)
        end
      end

      # The app's line allocates a class itself, or through a library's line.
      def add_callees(parent, stacks)
        add(parent, stacks.group_by { |(_, inner), _, name| inner || name }) do |name, rows, amount|
          next class_box(parent, name, amount) unless rows.dig(0, 0, 1)

          inner = place(parent, Format.plain(name), amount, ", from #{detail(parent)}")
          add(inner, rows.group_by { _1[2] }) { |class_name, _, part| class_box(inner, class_name, part) }
        end
      end

      # Yields each group that is large enough to draw.
      def add(parent, groups)
        small = groups.filter_map do |key, rows|
          next unless key

          amount = rows.sum { _1[1] }
          next amount if amount < @floor

          yield key, rows, amount
          nil
        end
        box(parent, "other", small.sum, nil) if small.sum.round(3).positive?
      end

      def place(parent, path, amount, suffix = "") = box(parent, path.rpartition("/").last, amount, path + suffix)

      def class_box(parent, name, amount)
        ClassWords.of(name).then { |words| box(parent, words, amount, "#{words} at #{detail(parent)}") }
      end

      # `detail` says where it is. Gives its index.
      def box(parent, label, amount, detail) = @boxes.push([parent, label, amount.round(3), detail]).size - 1
      def detail(index) = @boxes[index].last
    end
  end
end
