# frozen_string_literal: true

module Gems
  # Checks, from a binary's own tables, that it needs nothing that only the machine that built it has.
  class Binary
    MACHINES = { "x86_64" => "X86-64", "aarch64" => "AArch64" }.freeze
    # glibc's own, and the unwinder. Ruby's symbols come from the process, which may have no libruby.
    LIBRARIES = /\A(ld-linux-[\w-]+|lib(c|dl|gcc_s|m|pthread|rt|util))\.so\.\d+\z/
    # The versions of the unwinder's symbols that GCC 8 has, which came with glibc 2.28.
    NEWEST = { "GLIBC" => GLIBC, "GCC" => "7.0.0" }.freeze

    def initialize(path, cpu)
      @path = path
      @cpu = cpu
      @tables = Gems.output({ "LC_ALL" => "C" }, *%w[readelf --wide --file-header --sections --dynamic --dyn-syms
                                                     --version-info], path)
    end

    def check!
      raise Failure, "#{@path} cannot be shipped: it #{faults.join("; it ")}" if faults.any?
    end

    def faults
      [("is not for #{@cpu}" unless @tables.match?(/Machine:.*#{MACHINES.fetch(@cpu)}$/)),
       ("is not stripped" if @tables.match?(/\] \.(symtab|debug_info) /)),
       *@tables.scan(/\((?:RPATH|RUNPATH)\).*\[(.*)\]/).flatten.map { "looks for libraries in #{_1}" },
       *@tables.scan(/\(NEEDED\).*\[(.*)\]/).flatten.grep_v(LIBRARIES).map { "links to #{_1}" },
       *too_new.map { "needs #{_1}" },
       *unresolved.map { "needs #{_1}, which is neither Ruby's nor in glibc #{GLIBC}" }].compact
    end

    private

    # A version with no number, such as GLIBC_ABI_DT_RELR, is newer than all that are allowed.
    def too_new
      @tables.scan(/Name: (\S+) +Flags: \S+ +Version:/).flatten.reject do |name|
        library, version = name.match(/\A([A-Z]+)_([\d.]+)\z/)&.captures
        NEWEST.key?(library) && Gem::Version.new(version) <= Gem::Version.new(NEWEST[library])
      end
    end

    # The linker lets a shared library import what it found nowhere, as it must for Ruby's symbols. So a call of a newer
    # glibc's function has no version. A weak import may be missing.
    def unresolved = @tables.scan(/ GLOBAL +DEFAULT +UND (\w+)$/).flatten.grep_v(/\A(rb|ruby)_/)
  end
end
