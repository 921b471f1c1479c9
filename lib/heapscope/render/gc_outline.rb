# frozen_string_literal: true

require_relative "../settings/gc_settings"

module HeapScope
  # What traces say of why the GC ran. The text and the page both show this.
  class GcOutline
    TRADE = "A higher setting gives fewer collections, and takes more memory. The command heapscope tune measures both."

    # `fields` are what GcCauses.summarize gives.
    def initialize(fields)
      @fields = fields
    end

    def total = @fields[:minor] + @fields[:major]

    def headline
      requests = Format.plural(@fields[:requests], "request")
      return "#{requests} started no collection." if total.zero?

      "#{requests} started #{Format.plural(total, "collection")}: #{Format.count(@fields[:minor])} minor and " \
        "#{Format.count(@fields[:major])} major."
    end

    # Each cause's fields, with `setting` and `started_by` in words. A cause that no setting bears on has none.
    def causes
      @fields[:causes].map do |cause|
        name, count = cause[:most_by].values_at(:name, :count)
        cause.merge(setting: setting(cause[:settings]),
                    started_by: "#{name} started #{Format.percent(count, cause[:count])} of them.")
      end
    end

    def legend = (TRADE if causes.any? { _1[:setting] })

    private

    # The Rubies are named only where they differ.
    def setting(by_ruby)
      lists = by_ruby.select { _1[:names].any? }.group_by { GcSettings.list(_1[:names]) }
      return lists.keys.first if lists.size <= 1

      lists.map { |names, rows| "#{names} on Ruby #{rows.map { _1[:ruby] }.join(" and ")}" }.join("; ")
    end
  end
  private_constant :GcOutline
end
