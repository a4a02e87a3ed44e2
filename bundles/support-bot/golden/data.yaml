# Who sees what. The tests fail if a persona sees more than this, or less.
support-bot:
  user: {id: support-bot, groups: [support]}
  tools:
    - files.read_file
    - github.get_issue
    - github.list_prs
