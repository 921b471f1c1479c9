# frozen_string_literal: true

require "fileutils"
require "open3"

module Matrix
  # Downloads and unpacks the packages of one Debian suite. apt keeps its lists in `dir`, so this needs no root, takes
  # none of the system's locks, and installs nothing.
  class Archive
    KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

    def initialize(suite, dir)
      @dir = dir
      FileUtils.mkdir_p(%w[lists/partial cache parts].map { path(_1) })
      File.write(path("status"), "")
      source = "[signed-by=#{KEYRING}] #{mirror} #{suite} main"
      File.write(path("sources.list"), "deb #{source}\ndeb-src #{source}\n")
      Matrix.step("reading the lists of #{suite}", *apt, "--error-on=any", "update")
    end

    # The names of `packages`, and of all that they depend on.
    def closure(packages)
      output(*apt, "install", "--simulate", "--no-install-recommends", *packages).scan(/^Inst (\S+)/).flatten
    end

    # Gives the folder of each package's files, by its name.
    def binaries(packages)
      Matrix.step("downloading the packages", *apt, "download", *packages, { chdir: @dir })
      packages.to_h do |name|
        Matrix.step("unpacking #{name}", "dpkg-deb", "--extract", file("#{name}_*.deb"), path(name))
        [name, path(name)]
      end
    end

    # Gives the folder of the package's source, with Debian's patches. apt has checked it against the signed list.
    def source(name)
      Matrix.step("downloading the source of #{name}", *apt, "source", "--download-only", name, { chdir: @dir })
      path("#{name}-source").tap do |folder|
        Matrix.step("unpacking #{name}", "dpkg-source", "-q", "--no-check", "--extract", file("#{name}_*.dsc"), folder)
      end
    end

    private

    def path(name) = File.join(@dir, name)
    def file(pattern) = path(Dir.glob(pattern, base: @dir).fetch(0))

    def apt
      places = { "Etc::SourceList" => "sources.list", "Etc::SourceParts" => "parts", "Etc::Preferences" => "status",
                 "Etc::PreferencesParts" => "parts", "State::Lists" => "lists", "State::Status" => "status",
                 "Cache" => "cache" }
      ["apt-get", "-qq", "-oAPT::Sandbox::User=root", "-oAcquire::Retries=3",
       *places.map { |option, name| "-oDir::#{option}=#{path(name)}" }]
    end

    # The one that the system's own packages come from.
    def mirror
      release = output("sh", "-c", '. /etc/os-release && printf %s "$VERSION_CODENAME"')
      output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: #{release}",
             "Component: main").split.first or raise Failure, "apt has no source for #{release}"
    end

    def output(*command)
      text, status = Open3.capture2(*command)
      status.success? ? text : raise(Failure, "#{command.first} did not succeed")
    rescue Errno::ENOENT
      raise Failure, "#{command.first} was not found. Debian's packages can be had only on Debian."
    end
  end
end
