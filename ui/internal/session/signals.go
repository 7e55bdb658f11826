package session

import (
	"encoding/base64"

	"roost/app/api"
	"roost/ui/internal/text"
)

// Copy offers text to the terminal's clipboard by OSC 52. The terminal does
// not say whether it took it.
func (s *Session) Copy(value string) {
	s.Emit("\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(value)) + "\a")
	s.Say("Copied, if your terminal allows it (OSC 52).")
}

// Notify draws attention to a conversation, if the user has asked for that.
func (s *Session) Notify(target string) {
	switch s.Setting("screen.notify") {
	case "bell":
		s.Emit("\a")
	case "desktop":
		// OSC 9. It never carries the message, which a locked screen would show.
		s.Emit("\x1b]9;roost: new message in " + text.Head(api.CleanLine(target), 60) + "\a")
	}
}
