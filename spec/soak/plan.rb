# frozen_string_literal: true

module Soak
  # Draws the work of one allocator's part from the seed, a round at a time.
  class Plan
    # Debian's names for what LD_PRELOAD loads.
    ALLOCATORS = { "glibc" => nil, "jemalloc" => "libjemalloc.so.2", "tcmalloc" => "libtcmalloc_minimal.so.4",
                   "mimalloc" => "libmimalloc.so.2" }.freeze
    # The methods of Work, and how often each comes in a deck. The costly ones are rare.
    KINDS = { page: 20, xml: 8, sqlite: 8, zlib: 8, events: 6, threads: 6, spawning: 3, spawning_many: 2, forking: 2,
              compaction: 1 }.freeze
    RESTARTS = %i[kill_worker hot_restart restart_sidekiq].freeze
    TASKS_IN_ROUND = 16
    JOB_SHARE = 0.3
    PEAK_SHARE = 0.1

    attr_reader :allocator, :seconds

    def initialize(allocator, seed, seconds)
      @allocator = allocator
      @seconds = seconds
      @random = Random.new(seed + ALLOCATORS.keys.index(allocator))
      # The first deck has each kind once, so that a short run soon has them all.
      @decks = %i[puma sidekiq].to_h { [_1, KINDS.keys.shuffle(random: @random)] }
      @restarts = RESTARTS.shuffle(random: @random)
    end

    # The seconds between the recorder's captures. A short run does everything more often, and rests for less.
    def interval = (seconds / 10.0).clamp(3, 10)

    # The seconds to rest after a round that took so long. Rounds cost most after a restart, while YJIT compiles.
    def rest(took) = (3 * took).clamp(0.5, 5) * (interval - 2) / 8

    def restart_due?(round) = (round % (seconds / 8).clamp(1, 40)).zero?
    def next_restart = @restarts.rotate!.last

    def tasks
      Array.new(TASKS_IN_ROUND) do
        server = @random.rand < JOB_SHARE ? :sidekiq : :puma
        { server:, kind: deal(@decks[server]), seed: @random.rand(2**32), peak: @random.rand < PEAK_SHARE }
      end
    end

    private

    def deal(deck)
      deck.concat(KINDS.flat_map { |kind, count| [kind] * count }.shuffle(random: @random)) if deck.empty?
      deck.pop
    end
  end
end
