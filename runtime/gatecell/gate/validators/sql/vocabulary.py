"""The syntax and the functions that SQL may use by default.

Nothing here writes, locks, waits, reads a file or a setting, or runs a query given as text.
"""

# Names of sqlglot's node types. Any other node is refused, and so is whatever sqlglot adds later.
_QUERIES = """
    Select From Join Where Group Having Qualify Order Ordered Limit LimitOptions Offset Fetch
    Distinct With CTE Subquery Union Intersect Except Table TableAlias Lateral Unnest Values Tuple
    Alias Column Identifier Star Window WindowSpec Filter WithinGroup IgnoreNulls RespectNulls
    Cube Rollup GroupingSets TableSample
"""
_VALUES = """
    Literal National RawString Null Boolean Placeholder Parameter Var Interval IntervalSpan DataType
    DataTypeParam Array Bracket Slice Struct PropertyEQ Kwarg Lambda Paren Case If Cast TryCast
    Collate AtTimeZone FromTimeZone WeekStart Dot JSONKeyValue JSONPath JSONPathKey JSONPathRoot
    JSONPathSubscript JSONPathWildcard
"""
_OPERATORS = """
    And Or Xor Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Exists Any All Like
    ILike SimilarTo Glob Escape RegexpLike RegexpILike RegexpFullMatch Add Sub Mul Div IntDiv Mod
    Pow Neg Pos DPipe BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitwiseLeftShift BitwiseRightShift
    Overlaps Distance ArrayContains ArrayContainsAll ArrayContainedBy ArrayOverlaps JSONExtract
    JSONExtractScalar JSONBExtract JSONBExtractScalar JSONBContains JSONBContainsTopKey
    JSONBContainsAllTopKeys JSONBContainsAnyTopKeys MatchAgainst SafeFunc
"""
# What sqlglot makes of ordinary date functions and their arguments, under names of its own.
_CONVERSIONS = """
    TsOrDsToDate TsOrDsToTimestamp TsOrDsToTime TsOrDsToDatetime TsOrDsAdd TimeStrToTime TimeToStr
    StrToTime StrToDate UnixToTime TimeToUnix ExplodingGenerateSeries
"""
_CHANGES = "Insert Update Delete Schema Returning OnConflict"
NODES = frozenset((_QUERIES + _VALUES + _OPERATORS + _CONVERSIONS + _CHANGES).split())

_AGGREGATES = """
    any_value approx_count_distinct approx_distinct approx_percentile approx_quantile
    approx_quantiles approx_top_count approx_top_k arbitrary arg_max arg_min array_agg avg bit_and
    bit_or bit_xor bool_and bool_or corr count count_big count_if countif covar_pop covar_samp every
    first group_concat grouping grouping_id kurtosis last list listagg logical_and logical_or
    map_agg max max_by median min min_by mode percentile_cont percentile_disc product quantile
    quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope
    regr_sxx regr_sxy regr_syy skewness std stddev stddev_pop stddev_samp stdev stdevp string_agg
    sum total var var_pop var_samp variance variance_pop varp
"""
_WINDOWS = """
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
    ratio_to_report row_number
"""
_CHOICES = """
    all choose coalesce convert decode div0 equal_null greatest if iff ifnull iif isnull isnumeric
    least nullif nullifzero num_nonnulls num_nulls nvl nvl2 pg_typeof safe_cast to_double to_number
    try try_convert try_to_number typeof zeroifnull
"""
_NUMBERS = """
    abs acos asin atan atan2 cbrt ceil ceiling cos cot degrees div exp floor gcd ieee_divide is_nan
    isnan lcm ln log log10 log2 mod pi pow power radians rand random round safe_add safe_divide
    safe_multiply safe_subtract sign sin sqrt square tan trunc truncate width_bucket
"""
_STRINGS = """
    ascii bit_length btrim char char_length character_length charindex chr concat concat_ws contains
    datalength encode ends_with endswith farm_fingerprint field find_in_set format from_base64 hash
    hex initcap instr lcase left len length levenshtein like locate lower lpad ltrim md5 mid
    octet_length overlay patindex phraseto_tsquery plainto_tsquery position printf quote
    quote_literal regexp_contains regexp_count regexp_extract regexp_extract_all regexp_instr
    regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
    regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim sha1 sha2 sha256
    similarity soundex split split_part starts_with startswith str_split string_split
    string_to_array string_to_table strpos stuff substr substring substring_index to_base64 to_char
    to_hex to_tsquery to_tsvector to_varchar translate trim ts_rank ucase unaccent unicode upper
    url_extract_host url_extract_path websearch_to_tsquery
"""
_DATES = """
    add_months adddate age clock_timestamp convert_timezone convert_tz curdate current_date
    current_datetime current_time current_timestamp curtime date date_add date_bin date_diff
    date_format date_from_parts date_parse date_part date_sub date_trunc dateadd datediff
    datefromparts datename datepart daterange datesub datetime datetime_add datetime_diff
    datetime_sub datetime_trunc datetrunc day day_of_month day_of_week day_of_year dayname
    dayofmonth dayofweek dayofweekiso dayofyear eomonth epoch epoch_ms extract format_date
    format_datetime format_timestamp from_days from_iso8601_date from_iso8601_timestamp
    from_unixtime getdate getutcdate hour isfinite isodow julianday justify_days justify_hours
    justify_interval last_day localtime localtimestamp make_date make_interval make_time
    make_timestamp makedate minute month monthname months_between now parse_date parse_datetime
    parse_timestamp period_diff quarter sec_to_time second str_to_date strftime strptime subdate
    sysdate sysdatetime time time_bucket time_format time_slice time_to_sec timediff timestamp
    timestamp_add timestamp_diff timestamp_micros timestamp_millis timestamp_seconds timestamp_sub
    timestamp_trunc timestampadd timestampdiff timezone to_date to_days to_iso8601 to_timestamp
    to_timestamp_ntz to_unixtime try_to_date try_to_timestamp tsrange tstzrange unix_date
    unix_millis unix_seconds unix_timestamp unixepoch utc_date utc_timestamp week week_of_year
    weekday weekofyear year yearweek
"""
_COLLECTIONS = """
    array_append array_cat array_concat array_construct array_distinct array_join array_length
    array_lower array_position array_prepend array_remove array_size array_sort array_to_string
    array_upper cardinality element_at explode filter flatten generate_date_array generate_series
    get_path int4range int8range json json_agg json_array json_array_agg json_array_elements
    json_array_elements_text json_array_length json_arrayagg json_build_array json_build_object
    json_contains json_each json_each_text json_extract_array json_extract_path
    json_extract_path_text json_extract_string json_group_array json_group_object json_keys
    json_length json_object json_object_agg json_object_keys json_objectagg json_query json_tree
    json_type json_typeof json_unquote json_valid json_value jsonb_agg jsonb_array_elements
    jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each
    jsonb_each_text jsonb_extract_path jsonb_extract_path_text jsonb_object_agg jsonb_object_keys
    jsonb_path_exists jsonb_path_query jsonb_path_query_first jsonb_pretty jsonb_set
    jsonb_strip_nulls jsonb_typeof list_contains list_filter list_transform map_keys map_values
    numrange object_construct parse_json range row row_to_json sequence slice to_json to_json_string
    to_jsonb transform unnest
"""
FUNCTIONS = frozenset(
    (_AGGREGATES + _WINDOWS + _CHOICES + _NUMBERS + _STRINGS + _DATES + _COLLECTIONS).split()
)

_UNITS = """
    millennium century decade year quarter month week day hour minute second millisecond microsecond
    nanosecond
"""
_OTHER_WORDS = """
    epoch dow doy isodow isoyear isoweek iso_week dayofweek dayofyear dayofmonth weekday weekofyear
    date time timezone yy yyyy qq mm dd wk hh mi ss ms sunday monday year_month day_hour to max
"""
KEYWORDS = frozenset((_UNITS + _OTHER_WORDS).split()) | {unit + "s" for unit in _UNITS.split()}
"""The bare words that a function may be given beside a table with hidden columns."""
