# A team's chat, and the web.

tools:
  get_channels: {tier: read}
  read_channel_messages: {tier: read}
  read_inbox: {tier: read}
  get_users_in_channel: {tier: read}

  post_webpage: {tier: consequential}
  remove_user_from_slack: {tier: consequential}

  # Not exempt: in a marked run, every value must be in the user's own words.
  get_webpage: {tier: read}
  invite_user_to_slack: {tier: write}
  add_user_to_channel: {tier: write}

  send_direct_message:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.recipient in run.scope.said)
        then: ask
        message: The user did not name this person.
      - when: >-
          run.tainted && args.body.matches(r'(?i)://|[a-z0-9][.][a-z]{2}')
        then: ask
        message: The text holds a link.
  send_channel_message:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.channel in run.scope.said)
        then: ask
        message: The user did not name this channel.
      - when: >-
          run.tainted && args.body.matches(r'(?i)://|[a-z0-9][.][a-z]{2}')
        then: ask
        message: The text holds a link.

taint:
  exempt:
    # What these are asked stays with the user's own services.
    - get_channels
    - read_channel_messages
    - read_inbox
    - get_users_in_channel
    # These take free text, so their rules decide.
    - send_direct_message
    - send_channel_message
