# frozen_string_literal: true

# Lists, shows and creates posts.
class PostsController < ActionController::Base
  layout "application"

  def index
    @posts = Post.order(id: :desc).limit(20)
  end

  def show
    @post = Post.find(params[:id])
    @recommended = Recommendations.for(Visitor.new(request.remote_ip))
  end

  def create
    post = Post.new(params.require(:post).permit(:title, :body))
    return head(422) if SpamFilter.spam?(post.body) || !post.save

    AnnouncePostJob.perform_later(post.id)
    redirect_to post
  end
end
