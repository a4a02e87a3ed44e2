# Who sees what. The tests fail if a persona sees more than this, or less.
support-bot:
  user: {id: support-bot, groups: [support]}
  tools:
    - files.read_file
    - github.get_issue
    - github.list_prs

triage-bot:
  user: {id: triage-bot, groups: [triage]}
  tools:
    - files.read_file
    - github.add_comment
    - github.delete_branch
    - github.get_issue
    - github.list_prs
  prompts:
    - github.triage
  resources:
    - file:///srv/docs/refunds.md
