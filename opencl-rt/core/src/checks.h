// What the checks are made of. A bad access is skipped and noted, and reported at the kernel's end.
#pragma clang diagnostic ignored "-Weverything"
// A constant that is chosen at load must not give an array the length 0.
#pragma clang diagnostic error "-Wzero-length-array"
// The host sets the following switches for the drivers that need them.
#if clrt_inlines_calls
#define clrt_forced __attribute__((always_inline))
#else
#define clrt_forced
#endif
#if __OPENCL_C_VERSION__ >= 120
#define clrt_inline clrt_forced static inline
#else
#define clrt_inline clrt_forced
#endif
// PoCL 3 may pass a struct to a kernel at the wrong place, unless the kernel becomes a part of its caller.
#if clrt_inlines_kernels
#define clrt_takes_struct __attribute__((always_inline))
#else
#define clrt_takes_struct
#endif
// Mesa 22 crashes on a struct that is copied through a cast pointer, unless that has been moved since.
#if clrt_hides_zero
#define clrt_zero (get_work_dim() > 3)
#else
#define clrt_zero 0
#endif
// Intel's compiler leaves the guards alone in a kernel that starts with an effect and has an atomic.
#if clrt_pins_guards
#define clrt_pin_guards __asm__ volatile(""); if (get_work_dim() > 3) atomic_inc((global int *)4);
#else
#define clrt_pin_guards
#endif
// After a loop with a barrier, PoCL 7 can give a group's first work-item the global id of no work-item.
// Intel's compiler may take one for an `int`, so a launch with larger ids is never proved.
#if clrt_computes_ids || clrt_hides_large_ids && !clrt_proved
#if __OPENCL_C_VERSION__ >= 200
#define clrt_whole_group get_enqueued_local_size
#else
#define clrt_whole_group get_local_size
#endif
clrt_inline size_t clrt_place(uint axis) { return get_group_id(axis) * clrt_whole_group(axis) + get_local_id(axis); }
clrt_inline size_t clrt_global_id(uint axis) { return clrt_place(axis) + get_global_offset(axis); }
#define get_global_id clrt_global_id
#define get_global_linear_id() ((clrt_place(2) * get_global_size(1) + clrt_place(1)) * get_global_size(0) + clrt_place(0))
#endif
// Zero, though it seems to depend on the work-item.
#define clrt_own_zero (get_local_id(0) + get_local_id(1) + get_local_id(2) == get_work_dim() << 28)
// Where a branch decides which barrier comes next, PoCL lets a group's first work-item take the branches
// around it for all. So the group meets at more barriers there. The stores keep two of those from being merged.
#if clrt_meets
#define clrt_meet ({ barrier(CLK_LOCAL_MEM_FENCE); volatile int clrt_apart = 0; })
#define clrt_arm(truth) ({ volatile int clrt_first = 0; clrt_meet; truth; })
#define clrt_fork(test) (({ bool clrt_holds = test; clrt_meet; clrt_holds; }) ? clrt_arm(true) : clrt_arm(false))
// If a branch follows a lone barrier, PoCL may add another inside one of its arms, which only some work-items
// reach. Two barriers in a row prevent that, and cost no more than one.
#define clrt_pad barrier(CLK_LOCAL_MEM_FENCE)
// Cheaper than a fork. Its barriers also keep the optimiser from copying the test to a branch before the loop.
#define clrt_loop_test(test) \
    (({ bool clrt_holds = test; clrt_pad; clrt_pad; clrt_holds; }) ? (clrt_pad, clrt_pad, true) : clrt_arm(false))
// PoCL copies what follows a join of ways with barriers, as far as the end of the loop around it. So this loop of
// one turn keeps each such join from doubling the rest of the kernel.
#define clrt_once \
    _Pragma("nounroll") for (uint clrt_turn = 0; clrt_loop_test(clrt_turn < (get_work_dim() + 3) / 4); clrt_turn++)
#define clrt_label(label) label:
#define clrt_go_to(label) goto label
// PoCL adds barriers of its own to a loop that all work-items seem to run alike; before 7.0, only in a kernel
// that has one. So a loop without a barrier gets an exit that seems to depend on the work-item.
#define clrt_vary(has_barrier) if ((has_barrier || clrt_varies_loops) && clrt_own_zero) break
// PoCL assumes that all work-items or none run the code under `n > 1 && x[i]`, and lets the group share what that
// assigns. It assumes nothing after the first `if` with an `else` that depends on the work-item.
#define clrt_vary_kernel \
    if (clrt_own_zero) { volatile int clrt_never = 0; } else { volatile int clrt_always = 0; } \
    clrt_pad; clrt_pad
#else
#define clrt_meet
#define clrt_fork(test) test
#define clrt_pad (void)0
#define clrt_loop_test(test) test
#define clrt_once
#define clrt_label(label)
#define clrt_go_to(label)
#define clrt_vary(has_barrier)
#define clrt_vary_kernel
#endif

// A place in memory, moved by a zero. The compiler must read it once, and assumes nothing of its type.
#define clrt_volatile_at(place, zero) \
    (*({ typedef __typeof__(place) __attribute__((may_alias, aligned(1))) clrt_any; (volatile clrt_any *)&place + zero; }))
// PoCL 7 may repeat a read in place of keeping its value across a barrier, so a test and its access can see two
// values. It also lets a group share a private array that is not named on both sides of a barrier.
#if clrt_keeps_values
#define clrt_read_once(place) clrt_volatile_at(place, 0)
#define clrt_keep(type, value) ({ volatile type clrt_kept = value; *clrt_hide(&clrt_kept); })
#define clrt_own_copy(variable) (void)clrt_hide(&variable); barrier(CLK_LOCAL_MEM_FENCE); (void)clrt_hide(&variable)
#else
#define clrt_read_once(place) place
#define clrt_keep(type, value) value
#define clrt_own_copy(variable)
#endif
// After a barrier, PoCL and Intel's runtime give a whole group what its last work-item has read from an address
// that all share. In a data race, the others have tested another value.
#if clrt_varies_reads
#define clrt_read_own(place) clrt_volatile_at(place, clrt_own_zero)
#define clrt_own_offset clrt_own_zero
#else
#define clrt_read_own(place) place
#define clrt_own_offset 0
#endif

// PoCL keeps one copy of a struct argument for a whole group, even if the kernel changes it.
#if clrt_copies_arguments
#define clrt_argument(name) clrt_v_##name
#define clrt_copy_argument(name) __typeof__(name) clrt_v_##name = name
#else
#define clrt_argument(name) name
#define clrt_copy_argument(name)
#endif

// Oclgrind takes the wrong `case` if its optimiser narrows a selector such as `i & 3`.
#if clrt_hides_selectors
#define clrt_selector(type, value) ({ volatile type clrt_selected = value; clrt_selected; })
#else
#define clrt_selector(type, value) value
#endif

// Intel's runtime writes through a wild pointer if integers are read from an image of another kind.
#if clrt_tests_formats
#define clrt_holds_integers(image) \
    ((uint)(get_image_channel_data_type(image) - CLK_SIGNED_INT8) <= CLK_UNSIGNED_INT32 - CLK_SIGNED_INT8)
#else
#define clrt_holds_integers(image) true
#endif

// PoCL sees through a `volatile` read of private memory, unless the address has been stored somewhere.
#if clrt_hides_values
#define clrt_hide(address) ({ __typeof__(address) volatile clrt_hidden = address; clrt_hidden; })
#else
#define clrt_hide(address) (address)
#endif
// It also takes the offset of a short range for small, so a launch with a larger one is never proved.
#if clrt_hides_values && !clrt_proved
// For no offset it compiles a version of its own, in which this costs nothing.
clrt_inline size_t clrt_hidden_size(uint axis, size_t value) {
    if (!get_global_offset(axis)) return value;
    volatile size_t kept = value;
    return *clrt_hide(&kept);
}
clrt_inline size_t clrt_hidden_id(uint axis) { return clrt_hidden_size(axis, get_global_id(axis)); }
clrt_inline size_t clrt_hidden_offset(uint axis) { return clrt_hidden_size(axis, get_global_offset(axis)); }
#undef get_global_id
#define get_global_id clrt_hidden_id
#define get_global_offset clrt_hidden_offset
#endif
// A device without `double` computes with `float` where the source has a literal such as `0.5`.
#ifdef cl_khr_fp64
#define clrt_double double
#else
#define clrt_double float
#endif

// The host defines `clrt_proved` as 1 for the launches whose ranges it has proved.
#define clrt_takes_record , global clrt_fault *clrt_record
#if clrt_proved
#define clrt_takes_record_unless_proved
#define clrt_record_unless_proved 0
#define clrt_restrict restrict
#define clrt_volatile
typedef int clrt_int;
typedef long clrt_long;
#else
#define clrt_takes_record_unless_proved clrt_takes_record
#define clrt_record_unless_proved clrt_record
#define clrt_restrict
#define clrt_volatile volatile
typedef uint clrt_int;
typedef ulong clrt_long;
#endif

// A bad access. With a `unit`, `index` and `size` count bytes. The host reads the same fields.
typedef struct { uint site, name, unit, kernel_name; long index; ulong size, program; } clrt_fault;
// What a work-item knows: its first bad access, whether its group's loops must end, and its range.
typedef struct { clrt_fault first; bool halts, reports_at_once; uint turns; global clrt_fault *record; ulong8 range; } clrt_state;
#define clrt_begin(kernel_name, waits, record) \
    clrt_pin_guards clrt_state clrt_known = {{0, 0, 0, kernel_name}, false, waits, 0, record}, *const clrt = &clrt_known
// A bit of a site, and two of a name.
#define clrt_steers 0x80000000u
#define clrt_const 0x80000000u
#define clrt_misaligned 0x40000000u

// Only the first work-item to report writes the record.
clrt_inline void clrt_report(clrt_state *state) {
    global clrt_fault *record = state->record;
    if (state->first.site && !atomic_cmpxchg(&record->site, 0, state->first.site)) {
        record->name = state->first.name;
        record->unit = state->first.unit;
        record->kernel_name = state->first.kernel_name;
        record->index = state->first.index;
        record->size = state->first.size;
        record->program = clrt_program;
    }
}

clrt_inline bool clrt_fail(clrt_state *state, uint site, long index, ulong size, uint unit, uint name) {
    state->halts |= site >= clrt_steers;
    if (!state->first.site) {
        state->first.site = site & ~clrt_steers;
        state->first.index = index;
        state->first.size = size;
        state->first.unit = unit;
        state->first.name = name;
        if (state->reports_at_once) clrt_report(state);
    }
    return false;
}

// Whether this work-item has failed or, asked now and then, any other.
clrt_inline bool clrt_gives_up(clrt_state *state) {
    return state->first.site || (!(++state->turns & 0xfff) && atomic_or(&state->record->site, 0));
}

// The range that the caller has asked for, which the host may have launched in two parts.
clrt_inline size_t clrt_get_global_size(clrt_state *state, uint axis) {
    return axis == 0 ? state->range.s0 : axis == 1 ? state->range.s1 : axis == 2 ? state->range.s2 : 1;
}
clrt_inline size_t clrt_get_global_offset(clrt_state *state, uint axis) {
    return axis == 0 ? state->range.s4 : axis == 1 ? state->range.s5 : axis == 2 ? state->range.s6 : 0;
}

// What tests an index of the type `T`, which cannot reach more than `most` elements.
#define clrt_index(T, most) \
    clrt_inline u##T clrt_limit_##T(ulong length) { return length < most ? length : most; } \
    clrt_inline bool clrt_has_##T(clrt_state *state, uint site, T index, ulong length) { \
        bool fits = (u##T)index < clrt_limit_##T(length); \
        return fits || clrt_fail(state, site, index, length, 0, 0); \
    } \
    /* Less the limit, a good index wraps around to a larger number than any bad one gives. */ \
    typedef struct { bool any; u##T excess; } clrt_seen_##T; \
    clrt_inline T clrt_clamp_##T(clrt_seen_##T *seen, u##T index, ulong length) { \
        u##T limit = clrt_limit_##T(length), last = limit ? limit - 1 : 0, excess = index - limit; \
        seen->any = true; \
        seen->excess = excess < seen->excess ? excess : seen->excess; \
        return index < last ? index : last; \
    } \
    clrt_inline T clrt_first_bad_##T(clrt_seen_##T seen, ulong length) { return seen.excess + clrt_limit_##T(length); }
clrt_index(int, 0x80000000ul)
clrt_index(long, 0x8000000000000000ul)

// A pointer is its origin and an offset, since C's own arithmetic is undefined outside the origin.
#define clrt_pointer(P, space) \
    typedef struct { space char *base; ulong at, size; uint unit, name; } P; \
    clrt_inline P P##_to(space char *base, ulong size, uint unit, uint name) { \
        P pointer = { base, 0, size, unit, name }; \
        return pointer; \
    } \
    clrt_inline P P##_add(P pointer, ulong bytes) { pointer.at += bytes; return pointer; } \
    clrt_inline ulong P##_address(P pointer) { return (size_t)pointer.base + pointer.at; } \
    clrt_inline bool P##_fits(clrt_state *state, uint site, P p, ulong size, uint align, bool writes) { \
        uint name = writes ? p.name : p.name & ~clrt_const; \
        if (align > 1 && P##_address(p) & (align - 1)) name |= clrt_misaligned; \
        bool fits = p.at < (p.size < size ? 0 : p.size - size + 1) && name < clrt_misaligned; \
        return fits || clrt_fail(state, site, p.at, p.size, p.unit, name); \
    }
clrt_pointer(clrt_global, global)
clrt_pointer(clrt_constant, constant)
clrt_pointer(clrt_local, local)
clrt_pointer(clrt_private, )
