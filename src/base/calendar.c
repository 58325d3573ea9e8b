/*
 * strptime() cannot serve: it takes "1" for a year and 31 for a day of February, and no fraction.
 */
#include "base/calendar.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, MOST_DIGITS = 8 };
enum { FIRST_SHORT_YEAR = 69 }; /* as in POSIX: 69 is 1969, and 68 is 2068 */
/* Outside these, "1234-05" is more likely the number of a part than a month. */
enum { EARLIEST_BARE_MONTH = 1800, LATEST_BARE_MONTH = 2199 };

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

struct field {
    int value, digits; /* a month's name has no digits */
};

/* A time in both orders of day and month; NaN in one that gives no date. */
struct reading {
    enum time_form form;
    double day_first, month_first;
};

static const struct reading no_time = {.form = TIME_NONE};

static bool take(const char **at, const char *word)
{
    bool found = strncasecmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static struct field take_number(const char **at)
{
    struct field field = {0};
    for (; field.digits < MOST_DIGITS && isdigit((unsigned char)**at); field.digits++)
        field.value = 10 * field.value + *(*at)++ - '0';
    return field;
}

/* The name's place from 1, or 0. Three letters of it are enough. */
static int take_name(const char **at, const char *const *names, size_t count)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (size_t i = 0; length >= 3 && i < count; i++) {
        if (strncasecmp(*at, names[i], length) == 0) {
            *at += length;
            return (int)i + 1;
        }
    }
    return 0;
}

static struct field take_field(const char **at)
{
    struct field field = take_number(at);
    if (!field.digits)
        field.value = take_name(at, months, COUNT_OF(months));
    else if (isalpha((unsigned char)**at))
        (void)(take(at, "st") || take(at, "nd") || take(at, "rd") || take(at, "th"));
    return field;
}

/* The first character of what parts two fields, or 0. */
static char take_joint(const char **at)
{
    size_t length = smaller(strspn(*at, "-/., "), 2);
    *at += length;
    return length ? *(*at - length) : '\0';
}

static double midnight(struct field year, struct field month, struct field day)
{
    if (year.digits == 2)
        year.value += year.value < FIRST_SHORT_YEAR ? 2000 : 1900;
    else if (year.digits != 4)
        return NAN;
    if (month.digits > 2 || day.digits < 1 || day.digits > 2)
        return NAN;
    struct tm date = {
        .tm_year = year.value - 1900, .tm_mon = month.value - 1, .tm_mday = day.value};
    time_t seconds = timegm(&date); /* which carries a day too many into the next month */
    return date.tm_mon == month.value - 1 && date.tm_mday == day.value ? (double)seconds : NAN;
}

static struct reading plain_date(struct field year, struct field month, struct field day)
{
    double seconds = midnight(year, month, day);
    return (struct reading){isnan(seconds) ? TIME_NONE : TIME_DATE, seconds, seconds};
}

/* "2024-03" or "Mar 2024". */
static struct reading bare_month(struct field year, struct field month)
{
    if (year.value < EARLIEST_BARE_MONTH || year.value > LATEST_BARE_MONTH || month.digits == 1)
        return no_time;
    return plain_date(year, month, (struct field){1, 1});
}

static struct reading either_date(struct field a, struct field b, struct field year)
{
    struct reading date = {TIME_EITHER, midnight(year, b, a), midnight(year, a, b)};
    if (isnan(date.day_first))
        date.form = isnan(date.month_first) ? TIME_NONE : TIME_MONTH_FIRST;
    else if (isnan(date.month_first))
        date.form = TIME_DAY_FIRST;
    else if (a.value == b.value)
        date.form = TIME_DATE;
    return date;
}

static struct reading take_date(const char **at)
{
    if (take_name(at, weekdays, COUNT_OF(weekdays)))
        take_joint(at);
    struct field a = take_field(at);
    if (a.digits == MOST_DIGITS && **at == 'T')
        return plain_date((struct field){a.value / 10000, 4},
                          (struct field){a.value / 100 % 100, 2}, (struct field){a.value % 100, 2});
    char joint = take_joint(at);
    struct field b = take_field(at);
    if (!a.value || !b.value)
        return no_time;
    if (!**at && (!a.digits || joint == '-' || joint == '/'))
        return a.digits == 4 ? bare_month(a, b) : bare_month(b, a);
    char second_joint = take_joint(at);
    struct field c = take_number(at);
    if (!a.digits)
        return plain_date(c, a, b);
    if (b.digits && (joint != second_joint || !joint || !strchr("-/.", joint)))
        return no_time;
    if (a.digits == 4)
        return plain_date(a, b, c);
    if (!b.digits)
        return plain_date(c, b, a);
    /* "1.2.10" is a version. */
    bool padded = a.digits == 2 && b.digits == 2;
    return c.digits == 4 || padded || joint == '/' ? either_date(a, b, c) : no_time;
}

/* The digits of HH:MM[:SS] or of HHMM[SS], as the number HHMMSS; or -1. */
static int take_dial(const char **at, bool packed)
{
    struct field hours = take_number(at);
    if (packed && (hours.digits == 4 || hours.digits == 6))
        return hours.digits == 4 ? 100 * hours.value : hours.value;
    if (hours.digits < 1 || hours.digits > 2 || (**at != ':' && !packed))
        return -1;
    int dial = hours.value;
    for (int i = 0; i < 2; i++) {
        struct field part = take(at, ":") ? take_number(at) : (struct field){0, 2};
        if (part.digits != 2)
            return -1;
        dial = 100 * dial + part.value;
    }
    return dial;
}

/* A leap second is let through, and so is 24:00. */
static double dial_seconds(int dial)
{
    int hours = dial / 10000, minutes = dial / 100 % 100, seconds = dial % 100;
    if (dial < 0 || dial > 240000 || minutes >= MINUTE || seconds > MINUTE)
        return NAN;
    return hours * HOUR + minutes * MINUTE + seconds;
}

static double take_fraction(const char **at)
{
    double digits = 0, scale = 1;
    if (!take(at, ".") && !take(at, ","))
        return 0;
    for (; isdigit((unsigned char)**at); scale *= 10)
        digits = 10 * digits + *(*at)++ - '0';
    return scale > 1 ? digits / scale : NAN;
}

/* How far the zone is ahead of UTC. Go writes its name after its offset. */
static double take_zone(const char **at)
{
    take(at, " ");
    (void)(take(at, "Z") || take(at, "UTC") || take(at, "GMT"));
    double sign = take(at, "+") ? 1 : take(at, "-") ? -1 : 0;
    double offset = sign ? sign * dial_seconds(take_dial(at, true)) : 0;
    if (sign && take(at, " "))
        *at += strspn(*at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return offset;
}

static double take_clock(const char **at, bool packed)
{
    double seconds = dial_seconds(take_dial(at, packed));
    seconds += take_fraction(at);
    (void)(take(at, " ") || take(at, "\u202f"));
    bool afternoon = take(at, "pm") || take(at, "p.m.");
    if (!afternoon && !take(at, "am") && !take(at, "a.m."))
        return seconds;
    return seconds < 13 * HOUR ? fmod(seconds, 12 * HOUR) + afternoon * 12 * HOUR : NAN;
}

static struct reading read_time(const char *text)
{
    if (strcmp(text, "NaT") == 0 || starts_with(text, "0000-00-00"))
        return (struct reading){TIME_DATE, NAN, NAN};
    bool bare = text[strspn(text, "0123456789")] == ':';
    struct reading time = bare ? (struct reading){TIME_CLOCK, 0, 0} : take_date(&text);
    if (time.form == TIME_NONE || !*text)
        return time;
    bool packed = take(&text, "T");
    text += strspn(text, ", ");
    double seconds = take_clock(&text, packed);
    /* Without a date, "10:00-11:00" is a span, and no zone. */
    if (!bare || *text != '-')
        seconds -= take_zone(&text);
    if (isnan(seconds) || *text)
        return no_time;
    if (bare && (seconds < 0 || seconds > DAY))
        seconds -= copysign(DAY, seconds);
    return (struct reading){time.form, time.day_first + seconds, time.month_first + seconds};
}

const char *time_form_name(enum time_form form)
{
    return form == TIME_DAY_FIRST     ? "dmy"
           : form == TIME_MONTH_FIRST ? "mdy"
           : form == TIME_CLOCK       ? "clock"
                                      : "date";
}

enum time_form time_form_of(const char *text)
{
    return read_time(text).form;
}

bool time_read(const char *text, enum time_form form, double *seconds)
{
    struct reading time = read_time(text);
    if (time.form == TIME_NONE || (time.form == TIME_CLOCK) != (form == TIME_CLOCK))
        return false;
    if (form == TIME_DATE)
        form = time.form;
    *seconds = form == TIME_MONTH_FIRST ? time.month_first : time.day_first;
    return time.form == TIME_DATE || (form != TIME_EITHER && !isnan(*seconds));
}

struct short_text time_text(double seconds, enum time_form form)
{
    if (!(fabs(seconds) < 1e12))
        return double_text(seconds);
    time_t whole = (time_t)floor(seconds);
    long micros = lround((seconds - (double)whole) * 1e6);
    whole += micros / 1000000;
    micros %= 1000000;
    struct tm date;
    gmtime_r(&whole, &date);
    struct short_text result;
    size_t length = strftime(result.text, sizeof result.text,
                             form == TIME_CLOCK      ? "%T"
                             : whole % DAY || micros ? "%FT%T"
                                                     : "%F",
                             &date);
    int digits = 6;
    for (; micros && micros % 10 == 0; digits--)
        micros /= 10;
    if (micros)
        snprintf(result.text + length, sizeof result.text - length, ".%0*ld", digits, micros);
    return result;
}
