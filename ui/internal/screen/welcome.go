package screen

import (
	"roost/ui/internal/look"
	"roost/ui/internal/text"
)

// welcome stands in for the tabs and the pane while a new node is set up.
func (m *Model) welcome(width, height int) text.Block {
	const tallestStep = 15
	var b text.Block
	if height > tallestStep+4 {
		b.Add(nil, text.Join(text.In(look.Accent, " roost"), text.Plain("  a messenger for LoRa meshes")))
		b.Add(text.Faint(" Nothing is sent until you choose how. To only look round, run roost demo."), nil)
	}
	if len(m.s.Dialogs) > 0 {
		b.Stack(m.front().Draw(width, height-len(b.Lines)))
	} else {
		b.Add(text.Faint(" One moment…"))
	}
	return b
}
