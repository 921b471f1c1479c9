# frozen_string_literal: true

# Headless Chromium for a group of examples, which must leave its console and its network log clean.
RSpec.shared_context "with a browser" do
  attr_reader :browser

  before(:context) do
    require "selenium-webdriver"
    find = ->(name) { ENV.fetch("PATH").split(":").map { File.join(_1, name) }.find { File.executable?(_1) } }
    flags = %w[--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
               --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1000]
    options = Selenium::WebDriver::Chrome::Options.new(binary: find.call("chromium"),
                                                       args: flags + (Process.euid.zero? ? ["--no-sandbox"] : []))
    options.add_option("goog:loggingPrefs", { browser: "ALL", performance: "ALL" })
    service = Selenium::WebDriver::Service.chrome(path: find.call("chromedriver"))
    @browser = Selenium::WebDriver.for(:chrome, options:, service:)
  end

  after(:context) { browser&.quit }

  # Gives the block a path to save a page at, and opens it.
  def visit
    @pages ||= Dir.mktmpdir("heapscope-page")
    %i[browser performance].each { |log| browser.logs.get(log) }
    browser.get("file://#{yield File.join(@pages, "page.html")}")
  end

  def find(selector) = browser.find_element(css: selector)
  def texts(selector) = browser.execute_script(<<~JS, selector)
    return Array.from(document.querySelectorAll(arguments[0])).filter((it) => it.checkVisibility()).map((it) => it.textContent)
  JS

  def requested_urls
    events = browser.logs.get(:performance).map { |entry| JSON.parse(entry.message)["message"] }
    events.filter_map do |event|
      event.dig("params", "request", "url") if event["method"] == "Network.requestWillBeSent"
    end
  end

  after do
    next unless @pages

    expect(browser.logs.get(:browser).map(&:message)).to be_empty
    expect(requested_urls.grep_v(/\A(data|chrome):/)).to eq(["file://#{@pages}/page.html"])
  ensure
    FileUtils.remove_entry(@pages) if @pages
  end
end
