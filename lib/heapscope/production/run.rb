# frozen_string_literal: true

module HeapScope
  # `heapscope run`. The command's side is Launch and Outcome, each Ruby process has a Watch, and they share a Folder.
  module Run
    %i[Folder Launch Outcome Watch].each { |name| autoload name, "#{__dir__}/run/#{name.downcase}" }

    # Watches this process, and each that it forks, until it ends. `every` is the recorder's.
    def self.watch(path, every)
      NativeJson.leave_library
      Watch.begin(Folder.new(path), every)
    end
  end
end
