# frozen_string_literal: true

module HeapScope
  module Tune
    # What a search found, as JSON, as text and as a page.
    class Outcome
      include JsonOutput

      SCHEMA_VERSION = 1
      # Memory that still rises by this share in a quarter of a trial has not levelled off.
      LEVEL_RISE = 0.02

      attr_reader :to_h

      def initialize(lab, search)
        @search = search
        survey = lab.survey
        failure = "The search ended early: #{search.failure}." if search.failure
        @to_h = { schema_version: SCHEMA_VERSION, program: lab.program, ending: search.ending,
                  seconds: lab.seconds_used.round(1), puma: survey.puma, workers: survey.workers,
                  connections: survey.connections, **results, not_tried: survey.remedies.not_tried,
                  no_time_for: search.skipped.map(&:name), limitations: [*failure, *survey.notes] }
      end

      def to_text = outline.to_text
      def save(path) = JsonOutput.save(path, to_h)
      def save_html(path) = AtomicFile.write(path, Page::TunePage.new(outline).to_s)

      private

      def outline = TuneOutline.new(to_h)

      def results
        scores = @search.scores
        ranked = scores.recipes.sort_by { scores.mean(_1, :pss_bytes) } | @search.out.keys
        last = @search.ending == :confirmed ? @search.confirmation.scores : scores
        { baseline: entry(AS_IT_IS, last), best: entry(@search.best, last), trials: ranked.map { entry(_1, scores) },
          smaller_for_more_cpu: @search.dearer&.name }
      end

      def entry(recipe, scores)
        trials = scores.trials(recipe)
        { name: recipe.name, env: recipe.env, code: recipe.code, boot_code: recipe.start, dockerfile: recipe.dockerfile,
          runs: trials.size, requests: trials.first&.requests, out: @search.out[recipe], **figures(recipe, scores),
          changes: Trial::FIGURES.to_h { [_1, scores.change(recipe, AS_IT_IS, _1)&.to_h] }, **course(trials) }
      end

      def figures(recipe, scores)
        Trial::FIGURES.each_with_object({}) do |figure, fields|
          digits = figure == :pss_bytes ? 0 : 3
          fields[figure] = scores.mean(recipe, figure)&.round(digits)
          fields[:"#{figure}_error"] = scores.error(recipe, figure)&.round(digits)
        end
      end

      def course(trials)
        rise = trials.sum(&:rise) / trials.size if trials.any?
        { rise: rise&.round(4), levelled: rise&.<(LEVEL_RISE),
          timelines: trials.map { |trial| trial.timeline.map { { seconds: _1.round(2), pss_bytes: _2 } } } }
      end
    end
  end
end
