# frozen_string_literal: true

module HeapScope
  module Page
    # Lines as the boxes of a flame graph: the app's file, its line, the library's line, the class.
    module Flame
      # Smaller boxes are folded into "other".
      SMALL = 0.002
      CALLS = "A line has what the library code that it calls allocates."

      class << self
        # Each stack is its lines, of which the first is the app's, their amount, and perhaps their class. What they
        # leave of `whole` was not sampled.
        def boxes(name, stacks, whole, small: SMALL)
          boxes = [[nil, Format.plain(name), whole.round(3), Format.plain(name)]]
          framed = stacks.map { |lines, amount, class_name| [frames(lines, class_name), amount] }
          add_children(boxes, 0, framed, whole * small)
          missed = (whole - framed.sum(&:last)).round(3)
          missed.round(1).positive? ? boxes << [0, Shares::UNSAMPLED, missed, "No sample fell on these"] : boxes
        end

        def of_objects(endpoint)
          boxes(endpoint.name, endpoint.sites.flat_map { |site| stacks_of(site) }, endpoint.root.allocations)
        end

        private

        # A site knows its callers and its classes apart, so each caller gets the site's mix of classes.
        def stacks_of(site)
          direct = site[:allocations] - site[:app_sites].values.sum
          callers = site[:app_sites].map { |line, objects| [[line, site[:site]], objects] } << [[site[:site]], direct]
          callers.product(site[:classes].to_a).map do |(lines, objects), (name, of_class)|
            [lines, objects * of_class / site[:allocations], name]
          end
        end

        # Each box's label, and a detail that says where it is. Under its own file, a line is only a number, which fits
        # a narrow box.
        def frames(lines, class_name)
          own, inner = lines.map { |line| Format.plain(line) }
          file, number = own.match(/\A(.*)(:\d+)\z/)&.captures
          frames = file ? [[base(file), file], [number, own]] : [[base(own), own]]
          frames << [base(inner), "#{inner}, from #{own}"] if inner
          class_name ? frames << ClassWords.of(class_name).then { [_1, "#{_1} at #{frames.last.last}"] } : frames
        end

        def base(path) = path[%r{[^/]*\z}]

        def by_first_frame(stacks)
          groups = stacks.reject { |frames, _| frames.empty? }.group_by { |frames, _| frames.first }
          groups.map { |frame, rows| [frame, rows.map { |frames, amount| [frames.drop(1), amount] }, rows.sum(&:last)] }
        end

        def add_children(boxes, parent, stacks, floor)
          large, small = by_first_frame(stacks).partition { |_, _, amount| amount >= floor }
          large.each do |(label, detail), rows, amount|
            boxes << [parent, label, amount.round(3), detail]
            add_children(boxes, boxes.size - 1, rows, floor)
          end
          rest = small.sum(&:last).round(3)
          boxes << [parent, "other", rest, nil] if rest.positive?
        end
      end
    end
  end
end
