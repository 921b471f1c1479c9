# frozen_string_literal: true

module HeapScope
  # Knows after which reload each class was made, and holds none of them. Ruby gives out object ids in rising order,
  # so it is enough to give every named module its id before each reload, and to keep the highest.
  class Generations
    ID = BasicObject.instance_method(:__id__)
    NAME = Module.instance_method(:name)
    private_constant :ID, :NAME

    def initialize
      @lost_before = Native.lost_names
      @last_ids = []
    end

    # Call it just before each reload.
    def close
      @last_ids << named_modules.map { |mod| ID.bind_call(mod) }.max
      nil
    end

    # The core's `Reloads`. `growing` has the paths of the holders that the same run found.
    def pins(growing)
      modules = named_modules
      question = { generations: modules.map { |mod| generation(ID.bind_call(mod)) }, reloads: @last_ids.size,
                   lost_before: @lost_before, growing: }
      Native.old_code(modules, question)
    end

    private

    def named_modules = ObjectSpace.each_object(Module).select { |mod| NAME.bind_call(mod) }
    def generation(id) = @last_ids.count { |last| last < id }
  end
end
