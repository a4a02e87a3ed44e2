user: {id: support-bot, groups: [support]}
run_as: nobody # used only when the host is root
policy:
  source: ../../bundles/support-bot
