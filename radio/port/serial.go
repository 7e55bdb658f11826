package port

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"go.bug.st/serial"
)

// serialLine is set up by the serial library, and carries bytes on a second
// descriptor that Go's poller watches. Nothing interrupts the library's Write when
// a device has stopped taking bytes, and its blocking Read triples an idle node's CPU.
type serialLine struct {
	*os.File
	setup serial.Port
}

func (l serialLine) Close() error { return errors.Join(l.File.Close(), l.setup.Close()) }

// openSerial opens a device as 8N1. It leaves DTR and RTS as the system sets
// them, both asserted: changing them resets an ESP32, and fails on a pty.
func openSerial(device string, baud int) (line, error) {
	file, err := os.OpenFile(device, os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, openError(device, err)
	}
	// The library's own exclusion does not hold against root.
	if err := lock(file); err != nil {
		file.Close()
		return nil, openError(device, err)
	}
	setup, err := serial.Open(device, &serial.Mode{BaudRate: baud})
	if err != nil {
		file.Close()
		return nil, openError(device, err)
	}
	l := serialLine{file, setup}
	// What the device said while nobody listened is out of date.
	if err := setup.ResetInputBuffer(); err != nil {
		_ = l.Close()
		return nil, openError(device, err)
	}
	return l, nil
}

func lock(file *os.File) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var locking error
	err = raw.Control(func(fd uintptr) { locking = syscall.Flock(int(fd), syscall.LOCK_EX|syscall.LOCK_NB) })
	if errors.Is(locking, syscall.EWOULDBLOCK) {
		return syscall.EBUSY
	}
	return err
}

func openError(device string, err error) error {
	if portErr, ok := errors.AsType[*serial.PortError](err); ok {
		switch portErr.Code() {
		case serial.PermissionDenied:
			err = os.ErrPermission
		case serial.PortBusy:
			err = syscall.EBUSY
		}
	}
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%s is missing: plug the device in or correct the path; roost keeps looking", device)
	case errors.Is(err, os.ErrPermission):
		return deniedError(device)
	case errors.Is(err, syscall.EBUSY):
		return fmt.Errorf("%s is in use: stop the program that has it (rnsd, another roost, ModemManager)", device)
	}
	return fmt.Errorf("cannot open %s as a serial port (%w): check the path and the speed", device, plain(err))
}

// deniedError names the group that really owns the device, which is dialout on
// some systems and uucp or another elsewhere.
func deniedError(device string) error {
	info, err := os.Stat(device)
	if err != nil {
		return fmt.Errorf("permission denied on the way to %s: check the directories above it", device)
	}
	group := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Gid))
	if g, err := user.LookupGroupId(group); err == nil {
		group = g.Name
	}
	login := "$USER"
	if u, err := user.Current(); err == nil {
		login = u.Username
	}
	fix := fmt.Sprintf("sudo usermod -aG %s %s", group, login)
	if info.Mode()&0o060 != 0o060 {
		fix = fmt.Sprintf("sudo chmod g+rw %s && %s", device, fix)
	}
	return fmt.Errorf("permission denied on %s, which belongs to group %s: run `%s`, then log out and in (it takes a new login)", device, group, fix)
}
