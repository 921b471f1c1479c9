# frozen_string_literal: true

module HeapScope
  # Reads what Linux's /proc says of any process.
  module ProcFiles
    class << self
      # Empty without /proc, once the process has gone, and if only its own user may read the file.
      def read(pid, name)
        File.binread("/proc/#{pid}/#{name}")
      rescue Errno::ENOENT, Errno::ESRCH, Errno::EACCES, Errno::EPERM
        ""
      end

      # The fields of `stat` from the third on. They follow the process's name, which may have any byte.
      def stat(pid) = read(pid, "stat").rpartition(")").last.split

      # The pids under it at any depth, each parent before its children.
      def descendants(pid)
        pids = File.directory?("/proc/self") ? Dir.children("/proc").grep(/\A\d+\z/).map(&:to_i).sort : []
        under(pid, (pids - [pid]).group_by { stat(_1)[1].to_i })
      end

      private

      def under(parent, tree) = tree.fetch(parent, []).flat_map { |pid| [pid, *under(pid, tree)] }
    end
  end
  private_constant :ProcFiles
end
