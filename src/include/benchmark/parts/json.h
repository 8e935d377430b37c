/* The little JSON in which a suite speaks to pcrun. */
#ifndef PCRUN_BENCHMARK_JSON_H
#define PCRUN_BENCHMARK_JSON_H

#include <algorithm>
#include <cstdio>
#include <string>

namespace benchmark
{
namespace internal
{

inline std::string spell_number(double value, bool in_thousandths = false)
{
    char text[400];
    int length = std::snprintf(text, sizeof text, in_thousandths ? "%.3f" : "%.17g", value);
    std::replace(text, text + length, ',', '.'); /* the suite may have set a locale */
    return text;
}

class JsonObject
{
  public:
    /* One that is not finite is left out. Under -ffast-math only its spelling can tell. */
    JsonObject &number(const char *key, double value)
    {
        std::string spelt = spell_number(value);
        return spelt.find('n') == std::string::npos ? add(key, spelt) : *this;
    }

    JsonObject &flag(const char *key, bool value)
    {
        return value ? add(key, "true") : *this;
    }

    /* One that is empty is left out. */
    JsonObject &text(const char *key, const std::string &value)
    {
        std::string quoted;
        for (char letter : value) {
            char escape[8];
            unsigned code = static_cast<unsigned char>(letter);
            std::snprintf(escape, sizeof escape, "\\u%04x", code);
            bool is_plain = code >= ' ' && letter != '"' && letter != '\\';
            quoted += is_plain ? std::string(1, letter) : escape;
        }
        return value.empty() ? *this : add(key, '"' + quoted + '"');
    }

    /* The object's one list, "list". */
    void append(const JsonObject &item)
    {
        items += (items.empty() ? "" : ",") + item.spelt();
    }

    std::string spelt() const
    {
        return "{" + members + "\"list\":[" + items + "]}";
    }

  private:
    JsonObject &add(const std::string &key, const std::string &value)
    {
        members += '"' + key + "\":" + value + ",";
        return *this;
    }

    std::string members, items;
};

} // namespace internal
} // namespace benchmark

#endif
