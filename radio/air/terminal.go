package air

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is the pseudo-terminal that stands for an RNode's USB port.
type terminal struct {
	link   string
	master *os.File
	// slave stays open so that the host can close and reopen its end.
	slave *os.File
}

func openTerminal(link string) (*terminal, error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot make a pseudo-terminal for %s: %w", link, err)
	}
	defer blocking.Close()
	t := &terminal{link: link, slave: slave}
	if t.master, err = nonBlocking(blocking); err == nil {
		_, err = term.MakeRaw(int(slave.Fd()))
	}
	if err == nil {
		err = replaceLink(slave.Name(), link)
	}
	if err != nil {
		t.close()
		return nil, fmt.Errorf("cannot make %s: %w", link, err)
	}
	return t, nil
}

// nonBlocking copies a file into one whose Read ends when it is closed.
func nonBlocking(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// replaceLink overwrites only what an earlier run can have left: a link to a pseudo-terminal.
func replaceLink(target, link string) error {
	if old, err := os.Readlink(link); err == nil && (strings.HasPrefix(old, "/dev/pts/") || strings.HasPrefix(old, "/dev/ttys")) {
		if err := os.Remove(link); err != nil {
			return err
		}
	}
	err := os.Symlink(target, link)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("another file has that name: move it, or choose another directory")
	}
	return err
}

// write loses what the host leaves unread for too long, as a serial line does.
func (t *terminal) write(data []byte) {
	if raw, err := t.master.SyscallConn(); err == nil {
		_ = raw.Write(func(fd uintptr) bool {
			_, _ = unix.Write(int(fd), data)
			return true
		})
	}
}

// unlock clears the exclusive mode that a host sets. A real port forgets it when
// a killed host's descriptor closes, but ours never sees a last close.
func (t *terminal) unlock() { _ = unix.IoctlSetInt(int(t.slave.Fd()), unix.TIOCNXCL, 0) }

func (t *terminal) close() {
	if target, err := os.Readlink(t.link); err == nil && target == t.slave.Name() {
		_ = os.Remove(t.link)
	}
	t.master.Close()
	t.slave.Close()
}
