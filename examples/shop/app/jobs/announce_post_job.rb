# frozen_string_literal: true

# Marks a new post as announced.
class AnnouncePostJob < ActiveJob::Base
  def perform(post_id)
    Post.find(post_id).update!(announced_at: Time.current)
  end
end
