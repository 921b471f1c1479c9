# frozen_string_literal: true

ActiveRecord::Migration.suppress_messages do
  ActiveRecord::Schema.define do
    create_table :posts do |table|
      table.string :title, null: false
      table.text :body, null: false
      table.datetime :announced_at
      table.timestamps
    end
  end
end
