# frozen_string_literal: true

# An entry in the shop's blog.
class Post < ActiveRecord::Base
  validates :title, :body, presence: true
end
