# frozen_string_literal: true

require "fileutils"
require "json"
require "rbconfig"
require "tmpdir"

# Boots a copy of Redmine with and without a gem, and without heapscope. The copy also has RMagick, if it is installed.
class LeavingOut
  LIB = File.expand_path("../../lib", __dir__)
  # Redmine cannot boot without these.
  FRAMEWORK = %w[actionpack actionview activerecord activesupport i18n railties].freeze
  # What takes the place of each gem: the names that others need in order to load.
  STAND_INS = {
    "rouge" => "module Rouge; class Formatter; end; end",
    "rbpdf" => "class RBPDF; end",
    "rmagick" => "",
    "mail" => "module Mail; Message = SMTP = FileDelivery = Sendmail = TestMailer = Class.new; " \
              "def self.eager_autoload! = nil; end",
    "openssl" => "module OpenSSL; class Digest < Exception; def self.const_missing(_) = self; " \
                 "def self.pbkdf2_hmac_sha1(*) = 'key'; end; def self.const_missing(_) = Digest; end",
    "nokogiri" => "module Nokogiri; class Node; def self.const_missing(_) = self; def self.method_missing(*) = nil; " \
                  "end; VERSION = '1.13.10'; def self.const_missing(_) = Node; def self.method_missing(*) = nil; end"
  }.freeze
  # Garbage, drawn from a seed, moves the collections. It prints RSS in KB before and after free memory is given back.
  BOOT = <<~RUBY
    random = Random.new(Integer(ARGV[0]))
    random.rand(60_000).times { Object.new }
    random.rand(4_000).times { String.new(capacity: 4_096) }
    require "./config/environment"
    require "fiddle"
    rss = -> { File.read("/proc/self/status")[/VmRSS:(.*)/, 1].to_i }
    GC.start
    puts rss.call
    Fiddle::Function.new(Fiddle::Handle::DEFAULT["malloc_trim"], [Fiddle::TYPE_SIZE_T], Fiddle::TYPE_INT).call(0)
    puts rss.call
  RUBY
  # What `derailed bundle:mem` does, without adding it to the Gemfile.
  DERAILED = <<~RUBY
    require "bundler/setup"
    require "derailed_benchmarks/core_ext/kernel_require"
    begin
      require "rails/all"
    rescue LoadError
      nil
    end
    Bundler.require(:default, :production)
    TOP_REQUIRE.print_sorted_children
  RUBY

  def self.open = Dir.mktmpdir("heapscope-boot") { yield new(_1) }

  def initialize(folder)
    @folder = folder
    @whole = {}
    home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
    FileUtils.cp_r(File.join(home, "redmine"), folder)
    return if Gem::Specification.find_all_by_name("rmagick").empty?

    File.write(File.join(folder, "redmine/Gemfile.local"), %(gem "rmagick"\n), mode: "a")
  end

  # The task's largest gems that can be left out, with its figures in MB.
  def largest(count)
    ruby("-I", LIB, "-S", "rake", "-r", "heapscope/rake", "heapscope:boot", "OUTPUT=boot.json")
    gems = JSON.parse(File.read(File.join(@folder, "redmine/boot.json")))["gems"]
    gems.to_h { [_1["name"], _1["bytes"] / 1024.0 / 1024] }.except(*FRAMEWORK).first(count)
  end

  # In MB: the mean saving, its standard error, and the mean saving before free memory was given back.
  def saved(name, boots)
    FileUtils.mkdir_p(stand_in = File.join(@folder, name))
    File.write(File.join(stand_in, "#{name}.rb"), STAND_INS.fetch(name))
    untrimmed, trimmed = Array.new(boots) do |seed|
      (@whole[seed] ||= boot(seed)).zip(boot(seed, "-I", stand_in)).map { |with, without| (with - without) / 1024.0 }
    end.transpose
    [mean(trimmed), standard_error(trimmed), mean(untrimmed)]
  end

  # The MB that derailed gives each feature, wherever it is in its tree. Nil if it is not installed.
  def derailed
    files = %w[derailed_benchmarks.rb get_process_mem.rb].map { Gem.find_files(_1).first or return nil }
    tree = ruby(*files.map { "-I#{File.dirname(_1)}" }, "-e", DERAILED)
    tree.scan(/^ *(\S+): ([\d.]+) MiB/).each_with_object(Hash.new(0.0)) { |(name, size), all| all[name] += size.to_f }
  end

  private

  def mean(values) = values.sum / values.size
  def standard_error(values) = Math.sqrt(mean(values.map { (_1 - mean(values))**2 }) / (values.size - 1))
  def boot(seed, *options) = ruby(*options, "-e", BOOT, seed.to_s).lines.last(2).map { Integer(_1) }

  def ruby(*arguments)
    command = [{ "RAILS_ENV" => "production" }, RbConfig.ruby, *arguments]
    output = IO.popen(command, chdir: File.join(@folder, "redmine"), &:read)
    Process.last_status.success? ? output : abort("Redmine did not boot: #{Process.last_status}\n#{output}")
  end
end
