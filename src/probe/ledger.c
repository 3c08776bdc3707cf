/* The reference ledger. Entries are only written down: the balancing is the reader's. */
#include "probe/recorder.h"
#include "walk/sized.h"

static const struct hf_column REFERENCE_COLUMNS[HFR_REFERENCE_COLUMNS] = {
    [HFR_REFERENCE_CHANGE] = {"change", HF_AS_UNSIGNED},
    [HFR_REFERENCE_STACK] = {"stack", HF_AS_STACK},
    [HFR_REFERENCE_HANDLE] = {"handle", HF_AS_UNSIGNED},
    [HFR_REFERENCE_KIND] = {"kind", HF_AS_NAME},
    [HFR_REFERENCE_OBJECT] = {"object", HF_AS_OBJECT},
    [HFR_REFERENCE_CLASS] = {"class", HF_AS_NAME},
    [HFR_REFERENCE_COUNT_PLUS_ONE] = {"count_plus_one", HF_AS_SIGNED},
    [HFR_REFERENCE_MANAGED] = {"managed", HF_AS_UNSIGNED},
};

static hf_status record_one(hf_recording *recording, const char *name, struct hf_column column,
                            uint64_t value)
{
    hf_event event = 0;
    hf_status status = hf_intern_event(recording, name, &column, 1, &event);
    return status == HF_OK ? hf_record(recording, event, &value, 1) : status;
}

hf_status hf_record_runtime_path(hf_recording *recording, const char *prefix)
{
    hf_name name = 0;
    hf_status status =
        prefix && *prefix ? hf_intern_name(recording, prefix, &name) : HF_BAD_ARGUMENT;
    return status == HF_OK ? record_one(recording, HFR_RUNTIME_PATH_EVENT,
                                        (struct hf_column){"prefix", HF_AS_NAME}, name)
                           : status;
}

/* The switch is recorded before the first entry, and after the last has been let in. */
hf_status hf_ledger_switch(hf_recording *recording, bool on)
{
    hf_event event = 0;
    hf_status status = hf_intern_event(recording, HFR_REFERENCE_EVENT, REFERENCE_COLUMNS,
                                       HFR_REFERENCE_COLUMNS, &event);
    if (status != HF_OK || on == hf_ledger_is_on(recording))
        return status;
    recording->ledger_event = 0;
    status = record_one(recording, HFR_LEDGER_SWITCH_EVENT,
                        (struct hf_column){"on", HF_AS_UNSIGNED}, on);
    if (on && status == HF_OK)
        recording->ledger_event = event;
    return status;
}

bool hf_ledger_is_on(hf_recording *recording)
{
    return recording && recording->ledger_event;
}

hf_status hf_ledger_add(hf_recording *recording, const struct hf_ledger_entry *entry)
{
    struct hf_ledger_entry ours = HF_LEDGER_ENTRY_INIT;
    bool is_usual = entry && entry->size == sizeof ours;
    if (is_usual)
        ours = *entry;
    if (!recording || !(is_usual || sized_copy(&ours, entry)) ||
        (unsigned)ours.change > HF_DELETED ||
        (!ours.object && !(ours.handle && ours.change == HF_DECREMENTED)))
        return HF_BAD_ARGUMENT;
    const uint64_t values[HFR_REFERENCE_COLUMNS] = {
        [HFR_REFERENCE_CHANGE] = ours.change,
        [HFR_REFERENCE_STACK] = ours.stack,
        [HFR_REFERENCE_HANDLE] = ours.handle,
        [HFR_REFERENCE_KIND] = ours.kind,
        [HFR_REFERENCE_OBJECT] = ours.object,
        [HFR_REFERENCE_CLASS] = ours.class_name,
        [HFR_REFERENCE_COUNT_PLUS_ONE] = (uint64_t)ours.count + 1,
        [HFR_REFERENCE_MANAGED] = ours.managed,
    };
    hf_event event = recording->ledger_event;
    return event ? hf_record(recording, event, values, HFR_REFERENCE_COLUMNS) : HF_OK;
}
