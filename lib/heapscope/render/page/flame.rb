# frozen_string_literal: true

module HeapScope
  module Page
    # Lines as the boxes of a flame graph: the app's file, its line, the library's line, the class.
    module Flame
      # Smaller boxes are folded into "other".
      SMALL = 0.002
      ESTIMATED = "Estimated from samples. A line has what the library code that it calls allocates."

      class << self
        # Each stack is its frames, of which the first is the app's line, and their amount.
        def boxes(name, stacks)
          boxes = [[nil, Format.plain(name), stacks.sum(&:last).round(1), nil]]
          filed = stacks.map { |frames, amount| [[*frames.first[/\A.*(?=:\d+\z)/m], *frames], amount] }
          add_children(boxes, 0, filed, boxes[0][2] * SMALL)
          boxes
        end

        def of_objects(endpoint) = boxes(endpoint.name, endpoint.sites.flat_map { |site| stacks_of(site) })

        private

        # A site knows its callers and its classes apart, so each caller gets the site's mix of classes.
        def stacks_of(site)
          direct = site[:allocations] - site[:app_sites].values.sum
          callers = site[:app_sites].map { |line, objects| [[line, site[:site]], objects] } << [[site[:site]], direct]
          callers.product(site[:classes].to_a).map do |(lines, objects), (name, of_class)|
            [[*lines, name], objects * of_class / site[:allocations]]
          end
        end

        def by_first_frame(stacks)
          groups = stacks.reject { |frames, _| frames.empty? }.group_by { |frames, _| frames.first }
          groups.map { |name, rows| [name, rows.map { |frames, objects| [frames.drop(1), objects] }, rows.sum(&:last)] }
        end

        # Under its own file, a line is only a number, which fits a narrow box.
        def label(name, above) = above && name.start_with?("#{above}:") ? name[/:[^:]*\z/] : name[%r{[^/]*\z}]

        def add_children(boxes, parent, stacks, floor)
          large, small = by_first_frame(stacks).partition { |_, _, objects| objects >= floor }
          large.each do |name, rows, objects|
            boxes << [parent, label(Format.plain(name), boxes[parent][3]), objects.round(1), Format.plain(name)]
            add_children(boxes, boxes.size - 1, rows, floor)
          end
          rest = small.sum(&:last).round(1)
          boxes << [parent, "other", rest, "Parts that are too small to draw"] if rest.positive?
        end
      end
    end
  end
end
