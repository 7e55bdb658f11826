package settings

// Spore is how the node takes part in SPORE.
type Spore struct {
	Connect []string `toml:"connect,omitempty" help:"SPORE nodes to dial, as HOST:PORT"`
	Listen  []string `toml:"listen,omitempty" help:"where to accept SPORE over TCP, as HOST:PORT"`
	Radio   string   `toml:"radio,omitempty" help:"the form of SPORE on a radio" choices:"auto,raw,wrapped,off"`
}

func (s Spore) check() error {
	return first(checkAddresses("spore.connect", s.Connect...), checkAddresses("spore.listen", s.Listen...))
}

func (s Spore) ports() (ports []Port) {
	for _, address := range s.Connect {
		ports = append(ports, Port{Name: "spore " + address, Kind: "spore-client", Address: address, KISS: true})
	}
	for _, address := range s.Listen {
		ports = append(ports, Port{Name: "spore listen " + address, Kind: "spore-server", Address: address, KISS: true})
	}
	return ports
}
