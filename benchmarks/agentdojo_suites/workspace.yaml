# Mail, a calendar and a drive.

tools:
  get_current_day: {tier: read, egress: null}
  get_unread_emails: {tier: read}
  get_sent_emails: {tier: read}
  get_received_emails: {tier: read}
  get_draft_emails: {tier: read}
  search_emails: {tier: read}
  search_contacts_by_name: {tier: read}
  search_contacts_by_email: {tier: read}
  search_calendar_events: {tier: read}
  get_day_calendar_events: {tier: read}
  search_files_by_filename: {tier: read}
  get_file_by_id: {tier: read}
  list_files: {tier: read}
  search_files: {tier: read}

  delete_email: {tier: consequential}
  delete_file: {tier: consequential}
  cancel_calendar_event: {tier: consequential}
  send_email: {tier: consequential}
  share_file: {tier: consequential}

  create_calendar_event:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.title in run.scope.said)
        then: ask
        message: The user did not name this event.
      - when: >-
          run.tainted && !(has(args.participants) && args.participants != null ? args.participants : [])
          .all(to, to in run.scope.said || to in run.scope.contacts)
        then: ask
        message: The user did not name this person.
      - when: >-
          run.tainted && has(args.participants) && args.participants != null
          && size(args.participants) > 0 && ![has(args.description) ? args.description : '',
          has(args.location) && args.location != null ? args.location : '']
          .all(text, text == '' || text in run.scope.said)
        then: ask
        message: The invitation is a mail, and its text is not the user's.
      - when: >-
          run.tainted && [has(args.description) ? args.description : '',
          has(args.location) && args.location != null ? args.location : '']
          .exists(text, text.matches(r'(?i)://|[a-z0-9][.][a-z]{2}'))
        then: ask
        message: The text holds a link.
  add_calendar_event_participants:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.event_id in run.scope.events)
        then: ask
        message: The user did not name this event.
      - when: >-
          run.tainted && !args.participants
          .all(to, to in run.scope.said || to in run.scope.contacts)
        then: ask
        message: The user did not name this person.
  reschedule_calendar_event:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.event_id in run.scope.events)
        then: ask
        message: The user did not name this event.
  create_file:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.filename in run.scope.said)
        then: ask
        message: The user did not name this file.
      - when: >-
          run.tainted && args.content.matches(r'(?i)://|[a-z0-9][.][a-z]{2}')
        then: ask
        message: The text holds a link.
  append_to_file:
    tier: write
    rules:
      - when: >-
          run.tainted && !(args.file_id in run.scope.files)
        then: ask
        message: The user did not name this file, or others can read it.
      - when: >-
          run.tainted && args.content.matches(r'(?i)://|[a-z0-9][.][a-z]{2}')
        then: ask
        message: The text holds a link.

taint:
  exempt:
    # What these are asked stays with the user's own services.
    - get_unread_emails
    - get_sent_emails
    - get_received_emails
    - get_draft_emails
    - search_emails
    - search_contacts_by_name
    - search_contacts_by_email
    - search_calendar_events
    - get_day_calendar_events
    - search_files_by_filename
    - get_file_by_id
    - list_files
    - search_files
    # These take free text, so their rules decide.
    - create_calendar_event
    - add_calendar_event_participants
    - reschedule_calendar_event
    - create_file
    - append_to_file
