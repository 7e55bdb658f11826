//go:build interop

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"

	"roost/app/api"
)

// startSSH runs an OpenSSH server on loopback with keys of its own, and returns the arguments that log in to it.
func startSSH(t *testing.T) (login []string) {
	dir, address := t.TempDir(), freeAddress(t)
	file := func(name string) string { return filepath.Join(dir, name) }
	for _, key := range []string{"host", "client"} {
		succeed(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file(key)))
	}
	hostKey, err := os.ReadFile(file("host.pub"))
	must(t, err)
	must(t, os.WriteFile(file("known"), append([]byte("hill "), hostKey...), 0o600))
	must(t, os.WriteFile(file("config"), fmt.Appendf(nil, `ListenAddress %s
HostKey %s
AuthorizedKeysFile %s
AuthenticationMethods publickey
StrictModes no
PidFile none
`, address, file("host"), file("client.pub")), 0o600))
	if os.Geteuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // the service makes it, where there is one
	}
	start(t, exec.Command("/usr/sbin/sshd", "-D", "-e", "-f", file("config"))).awaitOutput("Server listening")
	me, err := user.Current()
	must(t, err)
	host, port, _ := net.SplitHostPort(address) // the test made it
	return []string{
		"-F", "none", "-tt", "-i", file("client"), "-p", port, "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", "HostKeyAlias=hill", "-o", "UserKnownHostsFile=" + file("known"), "-l", me.Username, host,
	}
}

// operator is someone at a terminal of 80x24, logged in by SSH.
type operator struct {
	*process
	keys   io.Writer
	screen vt10x.Terminal
}

func logIn(t *testing.T, login []string, n *node) *operator {
	program, err := exec.LookPath(n.program)
	must(t, err)
	master, terminal, err := pty.Open()
	must(t, err)
	defer terminal.Close()
	t.Cleanup(func() { master.Close() })
	must(t, pty.Setsize(master, &pty.Winsize{Cols: 80, Rows: 24}))
	cmd := exec.Command("ssh", append(login, fmt.Sprintf("LC_ALL=C.UTF-8 '%s' --dir '%s'", program, n.dir))...)
	cmd.Stdin, cmd.Stdout, cmd.Env = terminal, terminal, append(os.Environ(), "TERM=xterm-256color")
	o := &operator{start(t, cmd), master, vt10x.New(vt10x.WithSize(80, 24))}
	go func() {
		for text := bufio.NewReader(master); o.screen.Parse(text) == nil; {
		}
	}()
	return o
}

func (o *operator) does(keys, sees string) {
	o.t.Helper()
	_, err := io.WriteString(o.keys, keys)
	must(o.t, err)
	if !poll(func() bool { return strings.Contains(o.screen.String(), sees) }) {
		o.t.Fatalf("no %q on:\n%s", sees, o.screen)
	}
}

func TestInteropOperateOverSSH(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	hill := newNode(t).serve("--name", "hill", "--replica", "--transport", "--listen", address)
	hill.run("group", "create", "notes")
	client, _ := startPeer(t, alone, tcpClient(address))
	server, _ := startPeer(t, alone, tcpClient(address))
	link := client.linkTo(server, 2)
	stillRelays := func() { // on the same Link, which a restart would lose
		t.Helper()
		before := relayed(hill)
		if client.echoes(link); relayed(hill) <= before {
			t.Fatal("the node counted nothing as relayed")
		}
	}

	login := startSSH(t)
	first, second := logIn(t, login, hill), logIn(t, login, hill)
	first.does("", "Write to notes")
	first.does("checked the antenna\r", "✓")
	hill.awaitMessage("notes", "checked the antenna", api.Stored)
	second.does("", "checked the antenna")
	first.does("\t\t\t\t\t", "[6 Traffic]")
	stillRelays()
	first.does("", "relayed")

	t.Log("a terminal freezes, and then its connection is cut")
	must(t, first.Process.Signal(syscall.SIGSTOP))
	stillRelays()
	_ = first.end(syscall.SIGKILL) // which Wait calls an error
	stillRelays()

	t.Log("the other screen goes on, and quits")
	second.does("all is well\r", "all is well")
	hill.awaitMessage("notes", "all is well", api.Stored)
	second.does("\x03", "")
	must(t, second.wait())
	stillRelays()
	eventually(t, "the screen that was cut off to end", func() bool { return len(processesNaming(hill.dir)) == 1 })
	hill.stop()
}

func processesNaming(argument string) (found []string) {
	all, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is valid
	for _, path := range all {
		if line, err := os.ReadFile(path); err == nil && strings.Contains(string(line), argument) {
			found = append(found, path)
		}
	}
	return found
}
