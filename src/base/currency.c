#include "base/currency.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOST_COUNTRY_LETTERS = 3, MOST_NAME_BYTES = 8 };

/* Codes of ISO 4217, and local names. */
static const char names[] =
    " AED ARS AUD BDT BGN BHD BRL BYN CAD CHF CLP CNY COP CZK DKK DZD EGP ETB EUR GBP GHS GTQ HKD"
    " HRK HUF IDR ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MXN MYR NGN NOK NPR NZD OMR PEN"
    " PKR PLN PYG QAR RMB RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU UZS VND XAF"
    " XOF ZAR Fr Ft KSh Kč Rp Rs S/ SFr kr lei zł грн лв руб 円 元 원 ";
/* These have commoner senses, as in "PHP 7". Before a number, they count only if it has cents. */
static const char doubtful_names[] = " ALL AMD BAM BOB CRC DOP GEL MAD PHP Bs RM TL Tk ";

static bool has_cents(const char *text)
{
    size_t length = strlen(text);
    return length > 3 && strchr(".,", text[length - 3]);
}

static size_t sign_length(const char *text)
{
    static const char *const signs[] = {"$", "£", "¥", "฿", "￡", "￥", "￦"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (*text == *signs[i] && starts_with(text, signs[i]))
            return strlen(signs[i]);
    /* Unicode's block of currency symbols, from U+20A0 to U+20BF. */
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] == 0xe2 && bytes[1] == 0x82 && bytes[2] >= 0xa0 && bytes[2] <= 0xbf ? 3 : 0;
}

static size_t name_length(const char *text)
{
    for (size_t length = 2; length <= MOST_NAME_BYTES && text[length - 1]; length++) {
        const char *rest = text + length;
        char word[MOST_NAME_BYTES + 3] = " ";
        *(char *)mempcpy(word + 1, text, length) = ' ';
        if (memchr(text, ' ', length) || isalpha((unsigned char)*rest))
            continue;
        if (!strstr(names, word) && !(strstr(doubtful_names, word) && (!*rest || has_cents(rest))))
            continue;
        /* "Rp1.500" is an amount, but "EUR1" is a name. */
        if (isdigit((unsigned char)*rest) && !strpbrk(rest, ".,"))
            return 0;
        return length + (*rest == '.');
    }
    return 0;
}

size_t currency_length(const char *text)
{
    if (!isalpha((unsigned char)*text) && *text != '$' && isascii(*text))
        return 0;
    size_t country = 0;
    while (country < MOST_COUNTRY_LETTERS && isupper((unsigned char)text[country]))
        country++;
    size_t sign = sign_length(text + country);
    return sign ? country + sign : name_length(text);
}
