/* A second profiler, and a library that comes and goes. The same file is loaded as both. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/thread.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#define FRAMES 32

/* Like a library's hook for its allocator. heapscope patches it, and so does Rival.intercept. */
static void *(*volatile allocate)(size_t) = malloc;
static void *(*volatile intercepted)(size_t);

static void *intercept_call(size_t size) { return intercepted(size); }

/* These run inside the loader, while it holds its lock. */
static void *kept;
__attribute__((constructor)) static void on_load(void) { kept = allocate(50000); }
__attribute__((destructor)) static void on_unload(void) { free(kept); }

static void
read_frames(void *unused)
{
    VALUE frames[FRAMES];
    rb_profile_frames(0, FRAMES, frames, NULL);
}

static void
on_tick(int signal)
{
    if (ruby_native_thread_p()) rb_postponed_job_register_one(0, read_frames, NULL);
}

/* Rival.profile(microseconds): samples Ruby's stack from SIGPROF, as stackprof does. 0 stops it. */
static VALUE
profile(VALUE self, VALUE interval)
{
    struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
    struct itimerval timer = { { 0, NUM2INT(interval) }, { 0, NUM2INT(interval) } };
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &timer, NULL);
    return Qnil;
}

static VALUE
put_back(VALUE unused)
{
    free(allocate(100000));
    allocate = intercepted;
    free(allocate(100000));
    return Qnil;
}

/* Rival.intercept { }: puts itself before whatever the hook holds, which may be heapscope, and puts that back later. */
static VALUE
intercept(VALUE self)
{
    intercepted = allocate;
    allocate = intercept_call;
    return rb_ensure(rb_yield, Qnil, put_back, Qnil);
}

static void *
open_and_close(void *path)
{
    void *frames[FRAMES], *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    backtrace(frames, FRAMES);
    return library && dlclose(library) == 0 ? path : NULL;
}

/* Rival.visit(path): loads and unloads a library, without the GVL. */
static VALUE
visit(VALUE self, VALUE path)
{
    char copy[4096];
    snprintf(copy, sizeof copy, "%s", StringValueCStr(path));
    if (!rb_thread_call_without_gvl(open_and_close, copy, NULL, NULL)) rb_raise(rb_eLoadError, "%s", dlerror());
    return Qnil;
}

void
Init_rival(void)
{
    VALUE rival = rb_define_module("Rival");
    rb_define_singleton_method(rival, "profile", profile, 1);
    rb_define_singleton_method(rival, "intercept", intercept, 0);
    rb_define_singleton_method(rival, "visit", visit, 1);
}
