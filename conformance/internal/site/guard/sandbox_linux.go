package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// nonRoot stands for root inside an image, where the user 0 would get every capability back with each program that it runs.
const nonRoot = 65532

func (s Sandbox) namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	uid, gid := os.Geteuid(), os.Getegid()
	if s.Root != "" {
		attr.Cloneflags |= unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	} else if uid == 0 {
		return attr // In a user namespace, root would lose the use of other users' files.
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: cmp.Or(uid, nonRoot), HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: cmp.Or(gid, nonRoot), HostID: gid, Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE} // An overlay needs both.
	return attr
}

// enter builds the sandbox round the guard, and returns the program to start in it.
// It runs in init, and so on the one thread whose privileges that program inherits.
func enter(encoded, program string) (string, error) {
	var o sandboxConfig
	if err := json.Unmarshal([]byte(encoded), &o); err != nil {
		return "", err
	}
	if err := mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return "", err
	}
	build := o.enterImage
	if o.Root == "" {
		build = o.enterMachine
	}
	if err := build(); err != nil {
		return "", err
	}
	os.Clearenv()
	for _, variable := range o.Env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // One with no name is no variable.
	}
	if o.Root != "" {
		_ = os.MkdirAll(o.Dir, 0o755) // Chdir says what is wrong.
	}
	err := cmp.Or(os.Chdir(o.Dir), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	if err != nil || program == "" {
		return "", err
	}
	return exec.LookPath(program)
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", cmp.Or(kind, source, "nothing"), target, err)
	}
	return nil
}

// bind shows a file or a folder at target, which it makes if need be.
func bind(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, missing := os.Stat(target); missing != nil && info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else if missing != nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	}
	if err != nil {
		return err
	}
	return mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

// enterImage changes the root before it follows any path of the image, whose links could otherwise lead outside.
func (s Sandbox) enterImage() error {
	const outside, flags = "/.outside", unix.MS_NOSUID | unix.MS_NODEV
	sources := map[string]string{}
	maps.Copy(sources, s.Mounts)
	sources[s.Shared] = s.Shared
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"} {
		sources[device] = device
	}
	for target, source := range sources {
		resolved, err := filepath.EvalSymlinks(source)
		if err != nil {
			return err
		}
		sources[target] = outside + resolved
	}

	// The writable layer is mounted over Root, which the working folder keeps within reach.
	if err := cmp.Or(os.Chdir(s.Root), mount("tmpfs", s.Root, "tmpfs", flags, "")); err != nil {
		return err
	}
	for _, dir := range []string{"lower", "upper" + outside, "upper/proc", "upper/tmp", "upper/dev/shm", "work", "root"} {
		if err := os.MkdirAll(filepath.Join(s.Root, dir), 0o755); err != nil {
			return err
		}
	}
	err := cmp.Or(mount(".", filepath.Join(s.Root, "lower"), "", unix.MS_BIND, ""), os.Chdir(s.Root),
		mount("overlay", "root", "overlay", flags, "lowerdir=lower,upperdir=upper,workdir=work,userxattr"))
	if err != nil {
		return err
	}
	if err := cmp.Or(os.NewSyscallError("pivot_root", unix.PivotRoot("root", "root"+outside)), os.Chdir("/")); err != nil {
		return err
	}
	// A container that hides parts of its own /proc allows no other, and most programs can do without.
	_ = mount("proc", "/proc", "proc", flags|unix.MS_NOEXEC|unix.MS_RDONLY, "")
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		_ = os.Symlink("/proc/self/fd"+target, "/dev/"+name) // The image may have it.
	}
	for _, target := range slices.Sorted(maps.Keys(sources)) {
		err := bind(sources[target], target)
		if err == nil && target != s.Shared {
			readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
			err = os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, readOnly))
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(unix.Unmount(outside, unix.MNT_DETACH), os.Remove(outside),
		unix.CloseRange(lifeline, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

// enterMachine makes each mount's place without writing to a folder of this machine.
func (s Sandbox) enterMachine() error {
	shadowed := map[string]bool{"/tmp": true}
	if err := shadow("/tmp"); err != nil {
		return err
	}
	for _, target := range slices.Sorted(maps.Keys(s.Mounts)) {
		dir, first := filepath.Clean(target), ""
		for info, err := os.Stat(dir); dir != "/" && (err != nil || !info.IsDir()); info, err = os.Stat(dir) {
			dir, first = filepath.Dir(dir), dir
		}
		if first != "" && !shadowed[dir] {
			if err := shadow(dir); err != nil {
				return err
			}
			shadowed[dir] = true
		}
		if first != "" {
			_ = os.Remove(first) // It may be a link that leads nowhere.
		}
		if err := bind(s.Mounts[target], target); err != nil {
			return err
		}
	}
	return nil
}

// shadow covers a folder with one in memory that shows the same entries. The binary, or what it needs, may be among them.
func shadow(dir string) error {
	if dir == "/" {
		return errors.New("a folder cannot be added to /")
	}
	entries, err := os.ReadDir(dir)
	if err = cmp.Or(err, os.Chdir(dir)); err != nil {
		return err
	}
	if err := mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return err
	}
	// The working folder is still the covered one. An entry that has gone meanwhile is not missed.
	for _, entry := range entries {
		if link, err := os.Readlink(entry.Name()); err == nil {
			_ = os.Symlink(link, filepath.Join(dir, entry.Name()))
		} else {
			_ = bind(entry.Name(), filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}
