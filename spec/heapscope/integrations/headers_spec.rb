# frozen_string_literal: true

RSpec.describe "headers and cookies in the rake tasks", :frameworks do
  include_context "with recordings"

  it "sends HEADERS with each request, whichever way its lines are separated" do
    once("PATHS=/a,/b", "HEADERS=Authorization: Bearer a:b\r\nAccept:text/csv\\nX-Tag: 1\nx-tag: 2\n").check!

    expect(%w[HTTP_AUTHORIZATION HTTP_ACCEPT HTTP_X_TAG].map { received(_1) })
      .to eq([["Bearer a:b"] * 2, ["text/csv"] * 2, ["1, 2"] * 2])
  end

  it "keeps cookies by their paths and dates, from those of HEADERS on and from round to round" do
    answers["/in"] = [200, { "Set-Cookie" => "id=new%3D=; Path=/; Secure\ngone=; Max-Age=0\nown=1; path=/my" }]
    answers["/out"] = [200, { "set-cookie" => ["id=; expires=Thu, 01 Jan 1970 00:00:00 GMT", "k=v; expires=?"] }]
    once("PATHS=/in,/my/page,/mystery,/out,/", "CYCLES=2", HEADERS: "Cookie: id=old; gone=1").check!

    expect(received("HTTP_COOKIE")).to eq(["id=old; gone=1", "own=1; id=new%3D=", "id=new%3D=", "id=new%3D=", "k=v",
                                           "k=v", "own=1; k=v; id=new%3D=", "k=v; id=new%3D=", "k=v; id=new%3D=",
                                           "k=v"])
  end

  it "reaches a page that redirects only a visitor who has no cookie" do
    expect(once("PATHS=/welcome", "CYCLES=2")).to exit_with(0)
  end

  it "keeps no more cookies than a browser does" do
    answers["/many"] = [200, { "set-cookie" => (1..500).map { "c#{_1}=x" } }]
    once("PATHS=/many,/").check!

    expect(received("HTTP_COOKIE").last).to eq((321..500).map { "c#{_1}=x" }.join("; "))
  end

  it "refuses a line that is no header, and does not quote it" do
    result = run(:leaks, "PATHS=/", HEADERS: "Accept: */*\nBearer secret")

    expect(result).to exit_with(2).and have_attributes(stderr: /\A.*line 2 is not\n\z/)
    expect(result.stderr).not_to include("secret")
  end

  it "passes no gate on a page that redirects, and does not say where a logged-in visitor was sent" do
    settings = ["PATHS=/my", "CYCLES=8", "BASELINE=#{scratch("baseline.json")}", "HEADERS=Cookie: id=secret"]
    run(:baseline, *settings).check!
    answers["/my"] = [302, { "location" => "/users/secret" }]
    results = %i[check baseline traces].map { run(_1, *settings) }

    expect(results).to all(exit_with(3))
    expect(results.map { _1.stdout + _1.stderr }.join + File.read(scratch("baseline.json"))).not_to include("secret")
  end
end
