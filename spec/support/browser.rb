# frozen_string_literal: true

# Headless Chromium for a group of examples, which must leave its console and its network log clean. Every list and
# table on the page that an example ends with must add up.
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

  def box(label) = browser.execute_script(<<~JS, label)
    return Array.from(document.querySelectorAll(".box")).find((it) => it.textContent.includes(arguments[0]))
  JS

  def press(*keys) = keys.each { |key| browser.switch_to.active_element.send_keys(key) }
  def wrong_sums = PageSums.wrong(browser.execute_script(PageSums::LISTS))

  # Runs the block at the width of a phone.
  def narrow
    browser.execute_cdp("Emulation.setDeviceMetricsOverride", width: 380, height: 800, deviceScaleFactor: 1,
                                                              mobile: false)
    yield
  ensure
    browser.execute_cdp("Emulation.clearDeviceMetricsOverride")
  end

  # How far the page, a table or a cell is clipped, with every section open.
  def overflow = browser.execute_script(<<~JS)
    document.querySelectorAll("details").forEach((it) => { it.open = true; });
    const parts = Array.from(document.querySelectorAll("html, .scroller, td"));
    return Math.max(...parts.map((it) => it.scrollWidth - it.clientWidth));
  JS

  def requested_urls
    events = browser.logs.get(:performance).map { |entry| JSON.parse(entry.message)["message"] }
    events.filter_map do |event|
      event.dig("params", "request", "url") if event["method"] == "Network.requestWillBeSent"
    end
  end

  after do
    next unless @pages

    expect(wrong_sums).to be_empty
    expect(browser.logs.get(:browser).map(&:message)).to be_empty
    expect(requested_urls.grep_v(/\A(data|chrome):/).uniq).to eq(["file://#{@pages}/page.html"])
  ensure
    FileUtils.remove_entry(@pages) if @pages
  end
end
