// Package settings is config.toml: its keys, their checks, and the ports that they describe.
package settings

import (
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"roost/app/api"
	"roost/proto/group"
	"roost/proto/pigeonhole"
)

// Settings is everything that can be set. The zero value of each key is its
// default. A field's help is shown to users, and its first choice is the default.
type Settings struct {
	Name      string   `toml:"name,omitempty" help:"what others see you as; members on other clients keep the name you joined with"`
	Visible   string   `toml:"visible,omitempty" help:"tell strangers this node's name and addresses; auto is once you use topics or mail" choices:"auto,true,false"`
	Connect   []string `toml:"connect,omitempty" help:"Reticulum nodes to dial, as HOST:PORT"`
	Listen    []string `toml:"listen,omitempty" help:"where to accept Reticulum over TCP, as HOST:PORT"`
	Replica   bool     `toml:"replica,omitempty" help:"store boxes for others, as a Pigeonhole replica"`
	Transport bool     `toml:"transport,omitempty" help:"relay for Reticulum"`

	Metrics     string `toml:"metrics,omitempty" help:"where to serve Prometheus metrics, as HOST:PORT; from the next start"`
	AccessGroup string `toml:"access_group,omitempty" help:"a Unix group whose members may attach; from the next start"`
	OnMessage   string `toml:"on_message,omitempty" help:"the whole path of a program to run for each message received"`

	Radio      Radio                `toml:"radio,omitempty"`
	Pigeonhole Pigeonhole           `toml:"pigeonhole,omitempty"`
	Spore      Spore                `toml:"spore,omitempty"`
	LXMF       LXMF                 `toml:"lxmf,omitempty"`
	Screen     Screen               `toml:"screen,omitempty"`
	Interface  map[string]Interface `toml:"interface,omitempty"`
}

// Radio is an RNode.
type Radio struct {
	Port       string   `toml:"port,omitempty" help:"a serial port, auto, or tcp://HOST"`
	Region     string   `toml:"region,omitempty" help:"such as eu868, us915, au915 or custom; nothing is sent without one"`
	Freq       int      `toml:"freq,omitempty" help:"frequency in Hz, or with a unit, as in 868.2MHz" unit:"hz"`
	BW         int      `toml:"bw,omitempty" help:"bandwidth in Hz, or with a unit, as in 125kHz" unit:"hz"`
	SF         int      `toml:"sf,omitempty" help:"spreading factor, 7 to 12" unit:"sf"`
	CR         int      `toml:"cr,omitempty" help:"coding rate, 5 to 8" unit:"4/"`
	TxPower    *int     `toml:"txpower,omitempty" help:"transmit power in dBm" unit:"dbm"`
	Duty       *float64 `toml:"duty,omitempty" help:"duty limit in per cent; region custom needs one"`
	RelayShare float64  `toml:"relay_share,omitempty" help:"per cent of the permitted airtime for all relaying; unset, floods get 10 and Links up to 70"`
	Callsign   string   `toml:"callsign,omitempty" help:"your amateur callsign; turns on ham mode: SPORE in clear only, and no Reticulum"`
	Network
}

// Network is how an interface takes part in Reticulum.
type Network struct {
	Mode        string `toml:"mode,omitempty" help:"Reticulum interface mode" choices:"full,gateway,access_point,roaming,boundary,internal,pointtopoint"`
	NetworkName string `toml:"network_name,omitempty" help:"interface access code: network name"`
	Passphrase  string `toml:"passphrase,omitempty" help:"interface access code: passphrase" secret:"true"`
	IFACSize    int    `toml:"ifac_size,omitempty" help:"interface access code: bytes; 8 on a radio, else 16"`
}

// Interface is a further, named way to Reticulum.
type Interface struct {
	Kind    string `toml:"kind,omitempty" help:"what it is; clear this to remove it" choices:"KINDS"`
	Address string `toml:"address,omitempty" help:"HOST:PORT to dial or listen on; for rnsd also @rns/NAME"`
	Forward string `toml:"forward,omitempty" help:"for udp: the HOST:PORT to send to"`
	KISS    bool   `toml:"kiss,omitempty" help:"for TCP: KISS framing, as software modems use"`

	Group          string   `toml:"group,omitempty" help:"for auto: only nodes of one group meet; reticulum by default"`
	Devices        []string `toml:"devices,omitempty" help:"for auto: the network devices to use; all by default"`
	IgnoredDevices []string `toml:"ignored_devices,omitempty" help:"for auto: the network devices to leave alone"`
	Radio
}

// Pigeonhole tunes groups, the client and the replica.
type Pigeonhole struct {
	Policy     string `toml:"policy,omitempty" help:"compatible sends only what stock nodes understand" choices:"roost,compatible"`
	Mode       string `toml:"mode,omitempty" help:"how queries travel" choices:"auto,request,channel"`
	Receipts   string `toml:"receipts,omitempty" help:"auto is after 30 s, or much later on a radio" choices:"auto,prompt,off"`
	Pack       string `toml:"pack,omitempty" help:"put waiting texts in one box, which older clients cannot show" choices:"auto,always,never"`
	MaxStoreMB int    `toml:"max_store_mb,omitempty" help:"disk for a replica's boxes; 1024 by default"`
	ExtraSizes []int  `toml:"extra_sizes,omitempty" help:"box sizes that a replica takes besides 256 and 1549"`

	BridgeSocket string `toml:"bridge_socket,omitempty" help:"the whole path of a Katzenpost replica's bridge socket"`
	Mixnet       string `toml:"mixnet,omitempty" help:"the mixnet's name, spelt the same on all bridges to it"`
}

// ReadAtStart leaves out the keys that take effect with no part restarted.
func (p Pigeonhole) ReadAtStart() Pigeonhole {
	p.Mode, p.Receipts, p.Pack, p.MaxStoreMB, p.ExtraSizes = "", "", "", 0, nil
	return p
}

// Screen is the screen's preferences.
type Screen struct {
	Notify string `toml:"notify,omitempty" help:"how to announce a new message" choices:"off,bell,desktop"`
	Mouse  bool   `toml:"mouse,omitempty" help:"click and scroll; the terminal then needs Shift to select"`
	ASCII  bool   `toml:"ascii,omitempty" help:"draw with ASCII only"`
}

// Error is a value that a key cannot have.
type Error struct {
	Key     string
	Problem string
}

func (e *Error) Error() string { return e.Key + " " + e.Problem }

func invalid(key string, value any, format string, args ...any) error {
	return &Error{key, fmt.Sprintf("is %q: ", fmt.Sprint(value)) + fmt.Sprintf(format, args...)}
}

// Check finds the first value that is wrong. Radios are checked by [Settings.Ports],
// since a bad setting there turns off only that radio.
func (s *Settings) Check() error {
	if utf8.RuneCountInString(s.Name) > group.MaxName || api.CleanLine(s.Name) != s.Name {
		return invalid("name", s.Name, "use up to %d characters on one line", group.MaxName)
	}
	if s.OnMessage != "" && !filepath.IsAbs(s.OnMessage) {
		return invalid("on_message", s.OnMessage, "give a program's whole path, with no arguments; no shell reads it")
	}
	p := s.Pigeonhole
	if p.MaxStoreMB < 0 {
		return invalid("pigeonhole.max_store_mb", p.MaxStoreMB, "use 1 or more")
	}
	if len(p.ExtraSizes) > 8 || slices.ContainsFunc(p.ExtraSizes, func(n int) bool { return n < pigeonhole.MinSize || n > pigeonhole.MaxSize }) {
		return invalid("pigeonhole.extra_sizes", p.ExtraSizes, "use up to 8 sizes from %d to %d", pigeonhole.MinSize, pigeonhole.MaxSize)
	}
	checks := []error{
		checkSocket("pigeonhole.bridge_socket", p.BridgeSocket),
		checkAddresses("connect", s.Connect...), checkAddresses("listen", s.Listen...), checkAddresses("metrics", s.Metrics),
		s.Radio.check("radio."), s.Spore.check(), s.LXMF.check(),
	}
	for _, name := range slices.Sorted(maps.Keys(s.Interface)) {
		checks = append(checks, s.Interface[name].check(name))
	}
	return first(checks...)
}

func first(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func checkAddresses(key string, addresses ...string) error {
	for _, address := range addresses {
		_, port, err := net.SplitHostPort(address)
		if n, _ := strconv.Atoi(port); address != "" && (err != nil || n < 1 || n > 65535) {
			return invalid(key, address, "use HOST:PORT, such as 127.0.0.1:4242")
		}
	}
	return nil
}

// longestSocketPath is what fits a Unix socket's address on every system that roost runs on.
const longestSocketPath = 103

func checkSocket(key, path string) error {
	switch {
	case path != "" && !filepath.IsAbs(path):
		return invalid(key, path, "give a Unix socket's whole path, starting with /")
	case len(path) > longestSocketPath:
		return invalid(key, path, "a socket's path can have %d bytes at most", longestSocketPath)
	}
	return nil
}

func (r Radio) check(prefix string) error {
	switch {
	case r.IFACSize < 0 || r.IFACSize > 64:
		return invalid(prefix+"ifac_size", r.IFACSize, "use 1 to 64 bytes")
	case !(r.RelayShare >= 0 && r.RelayShare <= 100):
		return invalid(prefix+"relay_share", r.RelayShare, "use up to 100 per cent")
	}
	return checkCallsign(prefix+"callsign", r.Callsign)
}

func (i Interface) check(name string) error {
	prefix, traits := "interface."+name+".", TraitsOf(i.Kind)
	meetsNeed := func(f field) bool { return slices.Contains(traits.needs, f.key) && !f.value.IsZero() }
	switch {
	case name == MainRadio || name == "" || api.CleanLine(name) != name || strings.Contains(name, "."):
		return invalid("interface", name, "choose another name, without a dot")
	case i.Kind == "":
		return &Error{prefix + "kind", "is missing: use one of " + strings.Join(namedKinds(), ", ")}
	case traits.keys == nil:
		return invalid(prefix+"kind", i.Kind, "use one of %s", strings.Join(namedKinds(), ", "))
	case len(traits.needs) > 0 && !slices.ContainsFunc(fieldsOf("", &i), meetsNeed):
		return &Error{prefix + traits.needs[0], "is missing: " + traits.hint}
	case i.Kind == RNSD && IsUnixSocket(i.Address):
		return nil
	}
	return first(checkAddresses(prefix+"address", i.Address), checkAddresses(prefix+"forward", i.Forward), i.Radio.check(prefix))
}

// IsUnixSocket tells a socket's path or abstract name from HOST:PORT.
func IsUnixSocket(address string) bool { return strings.IndexAny(address, "@/") == 0 }
