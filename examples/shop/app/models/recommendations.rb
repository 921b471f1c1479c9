# frozen_string_literal: true

# Chooses further reading for a visitor, and remembers the choice.
#
# This is the leak. Visitor defines == but not eql? and hash, so the Hash takes each request's Visitor for a new key.
class Recommendations
  @by_visitor = {}

  def self.for(visitor)
    @by_visitor[visitor] ||= Post.order(Arel.sql("RANDOM()")).limit(3).to_a
  end
end
