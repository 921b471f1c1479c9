# frozen_string_literal: true

%w[Kettles Teapots Mugs Trays Spoons Strainers].each do |product|
  Post.create!(title: "#{product} are back in stock", body: "We have new #{product.downcase} in every colour. " * 20)
end
