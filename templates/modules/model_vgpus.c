// SPDX-License-Identifier: GPL-2.0-only OR Apache-2.0
// kci appends this to templates/vgpu/kci_vgpu.c. It gives the parent in a slot the types of its model, for as long as the
// model's driver holds it. As on a real card, a parent has instances of only one type at a time.

#define MOST_TYPES 16
#define DISPLAY_MEGABYTES 16

struct model_type {
    struct mbochs_type display;
    char name[32], title[64];
    int instances, megabytes;
};

struct model_card {
    struct list_head link;
    int slot, type_count;
    struct model_type types[MOST_TYPES];
    struct mdev_type* type_list[MOST_TYPES];
    struct mdev_parent parent;
    bool is_registered;
    struct mdev_type* in_use;
    int created;
};

static LIST_HEAD(model_cards);
static DEFINE_MUTEX(cards_lock);
static DEFINE_SPINLOCK(instances_lock);

static struct model_type* model_type(struct mdev_type* type) {
    return container_of(type, struct model_type, display.type);
}

static struct model_card* model_card(struct mdev_type* type) {
    return container_of(type->parent, struct model_card, parent);
}

static unsigned int room_for(struct mdev_type* type) {
    const struct model_card* card = model_card(type);

    return card->created && card->in_use != type ? 0 : model_type(type)->instances - card->created;
}

static bool count_instances(struct mdev_type* type, int change) {
    struct model_card* card = model_card(type);

    guard(spinlock)(&instances_lock);
    if (change > 0 && !room_for(type)) return false;
    card->in_use = type;
    card->created += change;
    return true;
}

static ssize_t describe_type(struct mdev_type* type, char* text) {
    return sysfs_emit(text, "framebuffer=%dM, max_instance=%d\n", model_type(type)->megabytes,
                      model_type(type)->instances);
}

// The sample shows its screen as a dma-buf, for which QEMU needs OpenGL. A vendor's vGPU shows it in a region.
static long query_screen(struct mdev_state* state, void __user* argument) {
    const size_t size = offsetofend(struct vfio_device_gfx_plane_info, region_index);
    struct vfio_device_gfx_plane_info plane;
    struct mbochs_mode mode;

    if (copy_from_user(&plane, argument, size)) return -EFAULT;
    if (plane.argsz < size || (plane.flags & ~VFIO_GFX_PLANE_TYPE_PROBE) != VFIO_GFX_PLANE_TYPE_REGION) return -EINVAL;
    if (plane.flags & VFIO_GFX_PLANE_TYPE_PROBE) return 0;
    scoped_guard(mutex, &state->ops_lock) mbochs_check_framebuffer(state, &mode);  // all zero while the screen is off
    plane = (struct vfio_device_gfx_plane_info){.argsz = plane.argsz,
                                                .flags = plane.flags,
                                                .drm_format = mode.drm_format,
                                                .width = mode.width,
                                                .height = mode.height,
                                                .stride = mode.stride,
                                                .size = mode.size,
                                                .region_index = VFIO_PCI_BAR0_REGION_INDEX};
    return copy_to_user(argument, &plane, size) ? -EFAULT : 0;
}

static long control_instance(struct vfio_device* device, unsigned int command, unsigned long argument) {
    if (command != VFIO_DEVICE_QUERY_GFX_PLANE) return mbochs_ioctl(device, command, argument);
    return query_screen(container_of(device, struct mdev_state, vdev), (void __user*)argument);
}

static struct vfio_device_ops model_operations;

static int create_model_instance(struct mdev_device* instance) {
    const struct pci_dev* function = to_pci_dev(instance->type->parent->dev);
    struct mdev_state* state;
    int error;

    if (!count_instances(instance->type, 1)) return -ENOSPC;
    error = mbochs_probe(instance);
    if (error) {
        count_instances(instance->type, -1);
        return error;
    }
    state = dev_get_drvdata(&instance->dev);
    state->vdev.ops = &model_operations;
    STORE_LE16((u16*)&state->vconfig[PCI_VENDOR_ID], function->vendor);
    STORE_LE16((u16*)&state->vconfig[PCI_DEVICE_ID], function->device);
    return 0;
}

static void remove_model_instance(struct mdev_device* instance) {
    mbochs_remove(instance);
    count_instances(instance->type, -1);
}

static struct mdev_driver model_driver = {.device_api = VFIO_DEVICE_API_PCI_STRING,
                                          .driver = {.name = "kci_vgpu", .owner = THIS_MODULE},
                                          .probe = create_model_instance,
                                          .remove = remove_model_instance,
                                          .get_available = room_for,
                                          .show_description = describe_type};

static struct model_card* card_in_slot(int slot) {
    struct model_card* card;

    list_for_each_entry(card, &model_cards, link) {
        if (card->slot == slot) return card;
    }
    return NULL;
}

static int follow_binding(struct notifier_block* block, unsigned long event, void* device) {
    struct pci_dev *function = to_pci_dev(device), *port = pci_upstream_bridge(function);
    struct model_card* card;
    u32 capabilities;

    if (!port || pcie_capability_read_dword(port, PCI_EXP_SLTCAP, &capabilities)) return NOTIFY_OK;
    guard(mutex)(&cards_lock);
    card = card_in_slot((capabilities & PCI_EXP_SLTCAP_PSN) >> 19);
    if (!card) return NOTIFY_OK;
    if (event == BUS_NOTIFY_BOUND_DRIVER && card->type_count && strcmp(dev_driver_string(device), "vfio-pci")) {
        for (int index = 0; index < card->type_count; ++index) {
            struct model_type* type = &card->types[index];

            // The kernel wants a type that it has not seen.
            type->display = (struct mbochs_type){.type = {.sysfs_name = type->name, .pretty_name = type->title},
                                                 .mbytes = DISPLAY_MEGABYTES};
            card->type_list[index] = &type->display.type;
        }
        card->is_registered =
            !WARN_ON(mdev_register_parent(&card->parent, device, &model_driver, card->type_list, card->type_count));
    }
    if (event == BUS_NOTIFY_UNBIND_DRIVER && card->is_registered) {
        mdev_unregister_parent(&card->parent);
        card->is_registered = false;
    }
    return NOTIFY_OK;
}

static struct notifier_block bindings = {.notifier_call = follow_binding};

static int read_types(struct model_card* card, const char* text) {
    for (card->type_count = 0; (text = strchr(text, '|')); ++card->type_count) {
        struct model_type* type = &card->types[card->type_count];

        if (card->type_count == MOST_TYPES ||
            sscanf(++text, "%31s %d %d %63[^|\n]", type->name, &type->instances, &type->megabytes, type->title) != 4)
            return -EINVAL;
    }
    return 0;
}

// Takes the slot's number, and "|NAME INSTANCES MEGABYTES TITLE" for each type. A parent that is in keeps its types.
static int set_types(const char* line, const struct kernel_param* parameter) {
    struct model_card* card;
    int slot;

    if (sscanf(line, "%d", &slot) != 1) return -EINVAL;
    if (list_empty(&model_cards)) {
        const int error = mdev_register_driver(&model_driver) ?: bus_register_notifier(&pci_bus_type, &bindings);

        if (error) return error;
        model_operations = mbochs_dev_ops;
        model_operations.ioctl = control_instance;
    }
    guard(mutex)(&cards_lock);
    card = card_in_slot(slot);
    if (!card) {
        card = kzalloc(sizeof(*card), GFP_KERNEL | __GFP_NOFAIL);
        card->slot = slot;
        list_add(&card->link, &model_cards);
    }
    return card->is_registered ? 0 : read_types(card, line);
}
module_param_call(types, set_types, NULL, NULL, 0200);
