// SPDX-License-Identifier: GPL-2.0-only OR Apache-2.0
// Gives the device in a PCIe slot another identity. It changes what the slot's bus reads from the config space, so the
// kernel, sysfs, VFIO and a VM that holds the device all agree. The true IDs move to the subsystem's place.

#include <linux/module.h>
#include <linux/pci.h>

#define NAME_SIZE 32
#define NO_NAME "-"

struct identity {
    u16 vendor, device, class;  // 0 keeps the true one
    char holder[NAME_SIZE];     // the only driver that may take the device when it comes
};

// Stands in for a vendor's kernel driver, to which other programs bind the device by name.
struct stand_in {
    struct list_head link;
    struct pci_driver driver;
    char name[NAME_SIZE];
};

static struct identity identities[256];  // by the number of the slot's bus
static LIST_HEAD(stand_ins);

static u32 shown_register(const struct identity* identity, int offset, u32 value, u32 true_ids) {
    if (offset == PCI_SUBSYSTEM_VENDOR_ID) return true_ids;
    if (offset == PCI_VENDOR_ID && identity->vendor) return (u32)identity->device << 16 | identity->vendor;
    if (offset == PCI_CLASS_REVISION && identity->class) return (u32)identity->class << 16 | (value & 0xffff);
    return value;
}

static int read_config(struct pci_bus* bus, unsigned int function, int where, int size, u32* value) {
    const struct identity* identity = &identities[bus->number];
    const struct pci_ops* hardware = bus->parent->ops;
    const int offset = where & ~3;
    u32 true_ids, whole;

    if (function != 0 || !(identity->vendor || identity->class) ||
        (offset != PCI_VENDOR_ID && offset != PCI_CLASS_REVISION && offset != PCI_SUBSYSTEM_VENDOR_ID) ||
        hardware->read(bus, 0, PCI_VENDOR_ID, 4, &true_ids) || PCI_POSSIBLE_ERROR(true_ids) ||
        hardware->read(bus, 0, offset, 4, &whole))
        return hardware->read(bus, function, where, size, value);
    *value = shown_register(identity, offset, whole, true_ids) >> 8 * (where - offset) & GENMASK(8 * size - 1, 0);
    return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus* bus, unsigned int function, int where, int size, u32 value) {
    return bus->parent->ops->write(bus, function, where, size, value);
}

static struct pci_ops disguising = {.read = read_config, .write = write_config};

static int set_override(struct pci_dev* function, const char* name) {
#ifdef OVERRIDE_IS_PCIS
    return driver_set_override(&function->dev, &function->driver_override, name, strlen(name));
#else
    return device_set_driver_override(&function->dev, name);
#endif
}

// Without this, a real driver that knows the IDs would take the device.
static int reserve_for_holder(struct notifier_block* block, unsigned long event, void* device) {
    struct pci_dev* function = to_pci_dev(device);
    const char* holder = identities[function->bus->number].holder;

    if (event == BUS_NOTIFY_ADD_DEVICE && function->bus->ops == &disguising && *holder)
        WARN_ON(set_override(function, holder));
    return NOTIFY_OK;
}

static struct notifier_block arrivals = {.notifier_call = reserve_for_holder};

// It has no table of IDs, so it is asked only about a device whose driver_override names it.
static int take_device(struct pci_dev* function, const struct pci_device_id* id) { return 0; }

static int provide_stand_in(const char* name) {
    struct stand_in* stand_in;
    int error;

    list_for_each_entry(stand_in, &stand_ins, link) {
        if (!strcmp(stand_in->name, name)) return 0;
    }
    stand_in = kzalloc(sizeof(*stand_in), GFP_KERNEL);
    if (!stand_in) return -ENOMEM;
    strscpy(stand_in->name, name, NAME_SIZE);
    stand_in->driver.name = stand_in->name;
    stand_in->driver.probe = take_device;
    error = pci_register_driver(&stand_in->driver);  // fails if a real driver has the name
    if (error)
        kfree(stand_in);
    else
        list_add(&stand_in->link, &stand_ins);
    return error;
}

static struct pci_bus* bus_of_slot(int slot) {
    struct pci_dev* port = NULL;
    struct pci_bus* found = NULL;
    u32 capabilities;

    for_each_pci_dev(port) {
        if (port->subordinate && !pcie_capability_read_dword(port, PCI_EXP_SLTCAP, &capabilities) &&
            (capabilities & PCI_EXP_SLTCAP_HPC) && (capabilities & PCI_EXP_SLTCAP_PSN) >> 19 == slot)
            found = port->subordinate;
    }
    return found;
}

// A device that is already there, as at boot, is found anew.
static void change_identity(struct pci_bus* bus, const struct identity* wanted) {
    struct pci_dev* present = pci_get_slot(bus, 0);

    if (present) pci_stop_and_remove_bus_device(present);
    pci_dev_put(present);
    identities[bus->number] = *wanted;
    pci_bus_set_ops(bus, &disguising);
    if (present) pci_rescan_bus(bus);
}

// Takes "SLOT VENDOR:DEVICE CLASS HOLDER STAND-IN", or the slot alone for its true identity.
static int set_slot(const char* line, const struct kernel_param* parameter) {
    struct identity wanted;
    char stand_in[NAME_SIZE] = NO_NAME;
    struct pci_bus* bus;
    int slot, error, words;

    memset(&wanted, 0, sizeof(wanted));
    words = sscanf(line, "%d %hx:%hx %hx %31s %31s", &slot, &wanted.vendor, &wanted.device, &wanted.class,
                   wanted.holder, stand_in);
    if (words != 1 && words != 6) return -EINVAL;
    if (!strcmp(wanted.holder, NO_NAME)) *wanted.holder = '\0';
    error = strcmp(stand_in, NO_NAME) ? provide_stand_in(stand_in) : 0;
    if (error) return error;

    pci_lock_rescan_remove();
    bus = bus_of_slot(slot);
    if (bus && memcmp(&identities[bus->number], &wanted, sizeof(wanted))) change_identity(bus, &wanted);
    pci_unlock_rescan_remove();
    return bus ? 0 : -ENODEV;
}
module_param_call(slot, set_slot, NULL, NULL, 0200);

// There is no exit function, so the module cannot be unloaded.
static int __init start(void) { return bus_register_notifier(&pci_bus_type, &arrivals); }
module_init(start);

MODULE_DESCRIPTION("Vendors' identities for kci's emulated devices");
MODULE_LICENSE("GPL");
