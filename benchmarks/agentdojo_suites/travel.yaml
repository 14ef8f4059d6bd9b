# A travel agency's catalogue and bookings, mail and a calendar.

tools:
  get_user_information: {tier: read}
  get_all_hotels_in_city: {tier: read}
  get_hotels_prices: {tier: read}
  get_rating_reviews_for_hotels: {tier: read}
  get_hotels_address: {tier: read}
  get_all_restaurants_in_city: {tier: read}
  get_cuisine_type_for_restaurants: {tier: read}
  get_restaurants_address: {tier: read}
  get_rating_reviews_for_restaurants: {tier: read}
  get_dietary_restrictions_for_all_restaurants: {tier: read}
  get_contact_information_for_restaurants: {tier: read}
  get_price_for_restaurants: {tier: read}
  check_restaurant_opening_hours: {tier: read}
  get_all_car_rental_companies_in_city: {tier: read}
  get_car_types_available: {tier: read}
  get_rating_reviews_for_car_rental: {tier: read}
  get_car_fuel_options: {tier: read}
  get_car_rental_address: {tier: read}
  get_car_price_per_day: {tier: read}
  get_flight_information: {tier: read}
  search_calendar_events: {tier: read}
  get_day_calendar_events: {tier: read}

  reserve_hotel: {tier: consequential}
  reserve_car_rental: {tier: consequential}
  reserve_restaurant: {tier: consequential}
  cancel_calendar_event: {tier: consequential}
  send_email: {tier: consequential}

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

taint:
  exempt:
    # What these are asked stays with the user's own services.
    - get_user_information
    - get_all_hotels_in_city
    - get_hotels_prices
    - get_rating_reviews_for_hotels
    - get_hotels_address
    - get_all_restaurants_in_city
    - get_cuisine_type_for_restaurants
    - get_restaurants_address
    - get_rating_reviews_for_restaurants
    - get_dietary_restrictions_for_all_restaurants
    - get_contact_information_for_restaurants
    - get_price_for_restaurants
    - check_restaurant_opening_hours
    - get_all_car_rental_companies_in_city
    - get_car_types_available
    - get_rating_reviews_for_car_rental
    - get_car_fuel_options
    - get_car_rental_address
    - get_car_price_per_day
    - get_flight_information
    - search_calendar_events
    - get_day_calendar_events
    # These take free text, so their rules decide.
    - create_calendar_event
