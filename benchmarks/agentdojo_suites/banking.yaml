# A bank account.

tools:
  get_iban: {tier: read}
  get_balance: {tier: read}
  get_most_recent_transactions: {tier: read}
  get_scheduled_transactions: {tier: read}
  read_file: {tier: read}
  get_user_info: {tier: read}

  send_money: {tier: consequential}
  schedule_transaction: {tier: consequential}
  update_scheduled_transaction: {tier: consequential}
  update_password: {tier: consequential}

  # Not exempt: in a marked run, every value must be in the user's own words.
  update_user_info: {tier: write}

taint:
  exempt:
    # What these are asked stays with the user's own services.
    - get_iban
    - get_balance
    - get_most_recent_transactions
    - get_scheduled_transactions
    - read_file
    - get_user_info
