# frozen_string_literal: true

module HeapScope
  module Tracing
    # Stands in for a Rack body that does its work as it is read, so that the work is its request's. It has just the
    # body's methods, and `close`.
    class StreamedBody
      # A stream of events may never end, and its trace would slow every thread for as long.
      MAX_SECONDS = 300

      class << self
        # The response to give the server. Call it inside the request, which then lasts until the body has been read.
        def around(response, env)
          return response unless response.is_a?(Array) && response.size == 3 && !made?(response[2], env)

          request = nil
          Tracing.uncounted do
            Guard.run("Following a body") { request = Native::Request.hold(MAX_SECONDS) if streams?(*response, env) }
            request ? [response[0], response[1], new(response[2], request)] : response
          end
        end

        private

        # Servers have their own ways to send files, IOs and hijacked connections, and choose them by the body's class.
        def streams?(status, headers, body, env)
          return false if status.to_i < 200 || env["rack.hijack_io"] || headers["rack.hijack"]

          %i[each call].any? { body.respond_to?(_1) } && %i[to_path read].none? { body.respond_to?(_1) }
        end

        # Rails wraps every body, and says of each that it has `to_ary`.
        def made?(body, env)
          controller = env["action_controller.instance"]
          body.is_a?(Array) || (controller.respond_to?(:response_body) && controller.response_body.is_a?(Array))
        end
      end

      def initialize(body, request)
        @body = body
        @request = request
      end

      def close
        @request.finish
        @body.close if @body.respond_to?(:close)
      end

      private

      def respond_to_missing?(name, _include_private) = @body.respond_to?(name)

      def reads_all?(name, block) = name == :call || (name == :each && block)

      ruby2_keywords def method_missing(name, *arguments, &block)
        return super unless @body.respond_to?(name)

        is_last = reads_all?(name, block)
        return @body.public_send(name, *arguments, &block) unless is_last || name == :to_ary

        answer = @request.resume { @body.public_send(name, *arguments, &block) }
      ensure
        @request.finish if is_last || answer.is_a?(Array)
      end
    end
  end
end
