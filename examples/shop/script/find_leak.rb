# frozen_string_literal: true

# Tests two of the shop's pages for leaks. One is healthy, and the other is not.

require "heapscope"
require_relative "../config/environment"
require "rack/mock"

client = Rack::MockRequest.new(Rails.application)

%w[/posts /posts/1].each do |path|
  report = HeapScope.retention_test(cycles: 8, warmup: 1) do
    10.times do
      response = client.get(path, "HTTP_HOST" => "localhost", "REMOTE_ADDR" => "127.0.0.1")
      raise "#{path} answered #{response.status}" unless response.ok?
    end
  end
  puts "", "GET #{path}, 10 requests a cycle", "", report
end
