#!/bin/bash
# Boots Debian in qemu, installs the package as the manual says, and checks the service there.
# Single quotes keep `$` for apt and for tasks.
# shellcheck disable=SC2016
set -euo pipefail

readonly PASSED='all checks passed'

# On the host.

bootstrap() {
    local suite=$1 system=$2 root=$2.partial mirror kernel
    mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
    : "${mirror:?apt knows no Debian mirror; set MIRROR}"
    echo "fetching $suite; the log is $system.log"
    rm -rf --one-file-system "$root"
    {
        debootstrap --variant=minbase --include=systemd-sysv,dbus "$suite" "$root" "$mirror"
        # The cloud kernel boots from NVMe with no initramfs, so its image is all that is needed.
        apt-get -o Dir="$root" update
        kernel=$(apt-cache -o Dir="$root" depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
        (cd "$root" && apt-get -o Dir="$root" download "$kernel")
        dpkg-deb --fsys-tarfile "$root"/*.deb | tar -x -C "$root" ./boot
    } >"$system.log" 2>&1
    rm -r "$root"/*.deb "$root"/var/cache/apt/archives/*.deb
    mv "$root" "$system"
}

host() {
    local package=$1 suite=$2 cache repo
    repo=$(dirname "$(realpath "$0")")/..
    cache=$(realpath -m "${CACHE:-/var/cache/allot-check}")
    mkdir -p "$cache"
    [[ -d $cache/$suite ]] || bootstrap "$suite" "$cache/$suite"

    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cp -a "$cache/$suite" "$work/root"
    install -D -m 644 "$package" "$work/root/src/target/debian/allot_1.deb"
    # The next version: dpkg replaces every file, whether or not it differs.
    dpkg-deb --raw-extract "$package" "$work/next"
    sed -i 's/^Version: .*/&+next/' "$work/next/DEBIAN/control"
    dpkg-deb -Znone --build "$work/next" "$work/root/src/next.deb" >/dev/null
    install -D "$work/next/usr/bin/allot" "$work/root/src/target/release/allot"
    cp -r "$repo"/{docs,etc,systemd} "$work/root/src"
    cat >"$work/root/etc/systemd/system/check.service" <<EOF
[Unit]
Wants=multi-user.target
After=multi-user.target
FailureAction=poweroff-force
[Service]
ExecStart=/src/systemd/check.sh --guest
WorkingDirectory=/src
StandardOutput=file:/dev/ttyS1
EOF
    mke2fs -q -t ext4 -d "$work/root" "$work/disk" 4G >/dev/null

    timeout --foreground 30m qemu-system-x86_64 -accel tcg -m 1024 -nodefaults -nic none -display none \
        -serial "file:$cache/$suite.console" -serial stdio \
        -drive "file=$work/disk,format=raw,if=none,id=disk" -device nvme,drive=disk,serial=disk \
        -kernel "$cache/$suite"/boot/vmlinuz-* \
        -append 'root=/dev/nvme0n1 rootwait rw console=ttyS0 systemd.unit=check.service systemd.mask=getty.target' \
        </dev/null | tee "$work/report"
    grep -q "^$PASSED" "$work/report"
}

# In the guest.

u1() { (cd /home/u1 && runuser -u u1 -- "$@"); }
property() { systemctl show --value -p "$1" allot; }
says() { [[ $("${@:2}") =~ $1 ]]; }
fails() { ! "$@"; }

eventually() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.5
    done
}

# Runs the commands under a heading of a page of the manual.
follow() {
    local commands
    commands=$(sed -n "/^## $2\$/,/^\`\`\`\$/p" "docs/$1.md" | sed '1,/^```sh$/d; $d; s/^sudo //')
    sh -ec "${commands:?}" < <(yes)
}

# The task notes each start, and what /mnt holds a while after SIGTERM. It exits with 7 when told to.
start_task() {
    rm -f /home/u1/{starts,terms,finish}
    job=$(u1 allot submit --memory 64Mi -- sh -c '
        trap "sleep 3; ls /mnt >terms; exit 1" TERM
        echo $$ >>starts
        until [ -e finish ]; do sleep 1; done
        exit 7')
    eventually test -s /home/u1/starts
}

has_started() { [[ $(wc -l </home/u1/starts) == "$1" ]]; }
task_limit() { cat "/sys/fs/cgroup$(sed -n 's/^0:://p' "/proc/$(tail -1 /home/u1/starts)/cgroup")/memory.max"; }
is_limited() { says "^$((64 << 20))\$" task_limit; }
has_restarted() { [[ $(property MainPID) != "$1" && $(property SubState) == running ]]; }

finish_task() {
    eventually has_started "$1"
    eventually is_limited
    touch /home/u1/finish
    eventually says 'cause +exit status 7' allot show "$job"
    has_started "$1"
}

check_start() {
    follow install 'Install or upgrade it'
    says '^running$' property SubState
    says '^enabled$' property UnitFileState
    eventually says '^0 jobs running, 0 pending$' property StatusText
    says '^711$' stat -c %a /var/lib/allot
    says /usr/lib/allot/plugins allot config show
}

check_a_job_and_a_wait() {
    says '^u1$' u1 allot run -- id -un
    start_task
    waiting=$(u1 allot submit -- true)
    says no_room u1 allot why "$waiting"
    finish_task 1
    u1 allot wait "$waiting"
}

check_plugins() {
    says 'otlp +disabled' allot sinks
    sed -i 's/jsonl: {enabled: false}/jsonl: {enabled: true}/' /etc/allot/allot.yaml
    eventually grep -q job_finished /var/lib/allot/events.jsonl
}

check_what_a_task_sees() {
    touch /tmp/host /dev/shm/host
    install -m 4755 /usr/bin/id /usr/local/bin/setuid-id
    u1 allot run -- bash -exc '
        [ "$(id -un)" = u1 ]
        ls /tmp/host /dev/shm/host
        touch /tmp/task /dev/shm/task ~/task
        unshare -Urmpf --mount-proc true
        [ "$(setuid-id -u)" = 0 ]'
    [[ $(u1 allot run -- bash -c 'ulimit -n -l') == "$(u1 bash -c 'ulimit -n -l')" ]]
    says $'^u1\nu1\nu1$' stat -c %U /tmp/task /dev/shm/task /home/u1/task
    says '^infinity$' property TasksMax
}

check_admin_group() {
    start_task
    useradd u2
    fails runuser -u u2 -- allot priority "$job" 1
    usermod -aG allot-admin u2
    eventually runuser -u u2 -- allot priority "$job" 1
    finish_task 1
}

check_reload() {
    # Otherwise saving the file would do the reload's work.
    echo 'watch: false' >>/etc/allot/allot.yaml
    systemctl reload allot
    echo 'stop_grace: 11s' >>/etc/allot/allot.yaml
    fails says 'stop_grace: 11s' allot config show
    systemctl reload allot
    says 'stop_grace: 11s' allot config show
}

check_bad_reload() {
    local daemon
    daemon=$(property MainPID)
    sed -i.good 's/^stop_grace: .*/stop_grace: 12s\nno_such_key: 1/' /etc/allot/allot.yaml
    fails systemctl reload allot
    says "^$daemon\$" property MainPID
    says 'stop_grace: 11s' allot config show
    u1 allot run -- true
    mv /etc/allot/allot.yaml{.good,}
    systemctl reload allot
}

check_restart() {
    start_task
    systemctl restart allot
    finish_task 1
}

check_upgrade() {
    local daemon
    daemon=$(property MainPID)
    cp /etc/allot/allot.yaml /src/before.yaml
    start_task
    waiting=$(u1 allot submit -- true)
    mv next.deb target/debian/allot_1.deb
    follow install 'Install or upgrade it'
    says '\+next$' dpkg-query --show allot
    has_restarted "$daemon"
    test "/proc/$(property MainPID)/exe" -ef /usr/bin/allot
    cmp /etc/allot/allot.yaml /src/before.yaml
    says succeeded allot show 1
    says no_room allot why "$waiting"
    finish_task 1
    allot wait "$waiting"
    eventually says 'jsonl +running' allot sinks
}

check_upgrade_with_a_bad_file() {
    local daemon
    daemon=$(property MainPID)
    sed -i.good '$a no_such_key: 1' /etc/allot/allot.yaml
    dpkg --install target/debian/allot_1.deb 2>/run/dpkg.log
    says 'no_such_key.*not restarted' cat /run/dpkg.log
    says "^$daemon\$" property MainPID
    u1 allot run -- true
    mv /etc/allot/allot.yaml{.good,}
    systemctl restart allot
}

check_exit_while_stopped() {
    start_task
    systemctl stop allot
    if [[ $(property DelegateSubgroup) ]]; then is_limited; fi
    touch /home/u1/finish
    eventually test ! -e "/proc/$(</home/u1/starts)"
    systemctl start allot
    eventually says 'cause +exit status 7' allot show "$job"
    has_started 1
}

survives() {
    local daemon
    start_task
    daemon=$(property MainPID)
    kill "-$1" "$daemon"
    eventually has_restarted "$daemon"
    finish_task 1
}

check_crash() { survives KILL; }

check_watchdog() {
    local daemon
    daemon=$(property MainPID)
    sleep 35
    fails has_restarted "$daemon"
    survives STOP
    says 'Watchdog timeout' journalctl -u allot
}

check_memory_limit() {
    local daemon
    daemon=$(property MainPID)
    says '"memory_enforced":true' allot nodes --json
    job=$(u1 allot submit --memory 32Mi -- dd if=/dev/zero of=/dev/null bs=128M count=1)
    fails allot wait "$job"
    says 'cause +out of memory' allot show "$job"
    says "^$daemon\$" property MainPID
}

check_stopping_tasks() {
    start_task
    systemctl stop allot-tasks
    says '^inactive$' property ActiveState
    test -s /home/u1/terms -a ! -e "/proc/$(</home/u1/starts)"
    systemctl start allot
    finish_task 2
}

# At each start, the runner takes the cgroup while the daemon starts processes to try its plugins.
check_enforcement_at_every_start() {
    for _ in {1..15}; do
        systemctl reset-failed
        systemctl stop allot-tasks
        systemctl start allot
        says '"memory_enforced":true' allot nodes --json
    done
}

check_reboot() {
    job=$(</src/job)
    says '^mounted$' cat /home/u1/terms
    finish_task 2
}

check_remove_and_reinstall() {
    start_task
    follow install 'Remove it'
    test ! -e /usr/bin/allot -a ! -e "/proc/$(</home/u1/starts)"
    says '^inactive$' property ActiveState
    cmp /etc/allot/allot.yaml /src/before.yaml
    follow install 'Install or upgrade it'
    says '^enabled$' property UnitFileState
    finish_task 2
}

check_purge() {
    says '/var/lib/allot is kept' apt-get purge -y allot
    test ! -e /etc/allot -a ! -e /usr/lib/allot -a -s /var/lib/allot/journal.db
    says '^$' find /etc/systemd -name 'allot*'
    hash -r
}

check_without_the_package() {
    follow service 'Install without the package'
    says succeeded allot show 1
    start_task
    follow service 'Upgrade without the package'
    finish_task 1
}

run() {
    local name
    for name; do
        printf '%s ... ' "${name//_/ }"
        # So that these restarts do not add up to systemd's limit.
        systemctl reset-failed
        { set -x; "check_$name"; set +x; } >/run/check.log 2>&1
        echo ok
    done
}

explain() {
    { set +ex; } 2>/dev/null
    echo FAILED
    tail -n 30 /run/check.log
    journalctl --no-pager -n 40 -u allot -u allot-tasks
    allot history | tail
}

guest() {
    exec 3>&1
    trap 'explain >&3 2>&3' EXIT
    if [[ -e /src/job ]]; then
        run reboot remove_and_reinstall purge without_the_package
        echo "$PASSED"
        trap - EXIT
        systemctl poweroff
    else
        systemctl --version | sed -n 1p
        useradd -m u1
        # Stands in for a network file system.
        echo 'tmpfs /mnt tmpfs _netdev' >>/etc/fstab
        systemctl daemon-reload
        systemctl restart remote-fs.target
        touch /mnt/mounted
        run start a_job_and_a_wait plugins what_a_task_sees admin_group reload bad_reload restart upgrade \
            upgrade_with_a_bad_file exit_while_stopped crash watchdog memory_limit stopping_tasks \
            enforcement_at_every_start
        start_task
        echo "$job" >/src/job
        trap - EXIT
        systemctl reboot
    fi
}

if [[ $* == --guest && $(cat /proc/cmdline) == *systemd.unit=check.service* ]]; then
    guest
elif [[ $# == 2 && -f $1 && $2 =~ ^[a-z]+$ && $EUID == 0 ]]; then
    host "$@"
else
    echo "usage, as root: $0 PACKAGE SUITE" >&2
    exit 2
fi
