// SPDX-License-Identifier: GPL-2.0-only OR Apache-2.0
// The kernel's mbochs sample has one parent, which is on no bus. This makes each of QEMU's PCI test devices a parent,
// so that parents have a NUMA node, can be hot-plugged, and look in sysfs as a real card's do.

#include <linux/module.h>
#include <linux/pci.h>

#pragma push_macro("module_init")
#undef module_init
#undef module_exit
#define module_init(function)
#define module_exit(function)
#include "mbochs.c"
#pragma pop_macro("module_init")

// contract/hardware.hpp divides this much among a parent's devices.
#define PARENT_MEGABYTES 192

struct card {
    struct mdev_parent parent;
    struct mbochs_type types[ARRAY_SIZE(mbochs_types)];
    struct mdev_type* type_list[ARRAY_SIZE(mbochs_types)];
    atomic_t free_megabytes;
};

static atomic_t* free_megabytes(struct mdev_type* type) {
    return &container_of(type->parent, struct card, parent)->free_megabytes;
}

static int megabytes(struct mdev_type* type) { return container_of(type, struct mbochs_type, type)->mbytes; }

static unsigned int instances_left(struct mdev_type* type) {
    return max(atomic_read(free_megabytes(type)), 0) / megabytes(type);
}

static int create_instance(struct mdev_device* instance) {
    const bool fits = atomic_sub_return(megabytes(instance->type), free_megabytes(instance->type)) >= 0;
    const int error = fits ? mbochs_probe(instance) : -ENOSPC;

    if (error) atomic_add(megabytes(instance->type), free_megabytes(instance->type));
    return error;
}

static void remove_instance(struct mdev_device* instance) {
    mbochs_remove(instance);
    atomic_add(megabytes(instance->type), free_megabytes(instance->type));
}

static int add_card(struct pci_dev* function, const struct pci_device_id* id) {
    struct card* card = devm_kzalloc(&function->dev, sizeof(*card), GFP_KERNEL);

    if (!card) return -ENOMEM;
    for (int index = 0; index < ARRAY_SIZE(mbochs_types); ++index) {
        card->types[index] = mbochs_types[index];
        card->type_list[index] = &card->types[index].type;
    }
    atomic_set(&card->free_megabytes, PARENT_MEGABYTES);
    pci_set_drvdata(function, card);
    return mdev_register_parent(&card->parent, &function->dev, &mbochs_driver, card->type_list,
                                ARRAY_SIZE(mbochs_types));
}

static void remove_card(struct pci_dev* function) {
    struct card* card = pci_get_drvdata(function);

    mdev_unregister_parent(&card->parent);
}

static const struct pci_device_id test_device[] = {{PCI_DEVICE(0x1b36, 0x0005)}, {}};

// Its name starts the name of each type, as in mbochs-small.
static struct pci_driver card_driver = {
    .name = "mbochs", .id_table = test_device, .probe = add_card, .remove = remove_card};

// There is no exit function, so the module cannot be unloaded.
static int __init start(void) {
    int error;

    atomic_set(&mbochs_avail_mbytes, INT_MAX / 2);
    mbochs_driver.probe = create_instance;
    mbochs_driver.remove = remove_instance;
    mbochs_driver.get_available = instances_left;
    error = mdev_register_driver(&mbochs_driver);
    if (error) return error;
    error = pci_register_driver(&card_driver);
    if (error) mdev_unregister_driver(&mbochs_driver);
    return error;
}
module_init(start);
