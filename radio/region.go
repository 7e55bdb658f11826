package radio

import (
	"fmt"
	"slices"
	"strconv"
)

// Region is a set of rules for the use of radio, with a channel to start from.
type Region struct {
	Name        string
	Description string
	Preset      Modem // custom has no frequency
}

// subBand is a range of frequencies with one limit on power and duty cycle.
type subBand struct {
	name      string // stored with each Spend, so it never changes
	low, high int    // Hz
	power     int    // dBm
	percent   float64
}

type rules struct {
	Region
	bands []subBand
}

const customRegion = "custom"

// The European figures are those of ETSI EN 300 220-2 and ERC Recommendation
// 70-03, the American of 47 CFR 15.247, the Australian of the LIPD class
// licence, all as quoted by others. The last two overlap, so they share a name.
var regions = []rules{
	{
		Region{"eu868", "Europe, 863 to 870 MHz; 1 % duty cycle on the preset", Modem{868_200_000, 125_000, 8, 5, 14}},
		[]subBand{
			{"eu868-K", 863_000_000, 865_000_000, 14, 0.1},
			{"eu868-L", 865_000_000, 868_000_000, 14, 1},
			{"eu868-M", 868_000_000, 868_600_000, 14, 1},
			{"eu868-N", 868_700_000, 869_200_000, 14, 0.1},
			{"eu868-P", 869_400_000, 869_650_000, 27, 10},
			{"eu868-Q", 869_700_000, 870_000_000, 14, 1},
		},
	},
	{
		Region{"eu433", "Europe, 433 MHz; 10 % duty cycle", Modem{433_575_000, 125_000, 8, 5, 10}},
		[]subBand{{"eu433", 433_050_000, 434_790_000, 10, 10}},
	},
	{
		Region{"us915", "United States, 902 to 928 MHz; no duty cycle", Modem{914_875_000, 125_000, 8, 5, 17}},
		[]subBand{{"ism915", 902_000_000, 928_000_000, 30, 100}},
	},
	{
		Region{"au915", "Australia, 915 to 928 MHz; no duty cycle", Modem{925_875_000, 250_000, 9, 5, 17}},
		[]subBand{{"ism915", 915_000_000, 928_000_000, 30, 100}},
	},
	{
		Region{customRegion, "your own frequency and duty cycle; you answer for the rules", Modem{0, 125_000, 8, 5, 14}},
		[]subBand{{customRegion, 137_000_000, 1_020_000_000, 37, 100}},
	},
}

// Regions lists the regions that [Resolve] accepts.
func Regions() []Region {
	list := make([]Region, len(regions))
	for i, r := range regions {
		list[i] = r.Region
	}
	return list
}

func findRegion(name string) (rules, bool) {
	i := slices.IndexFunc(regions, func(r rules) bool { return r.Name == name })
	if i < 0 {
		return rules{}, false
	}
	return regions[i], true
}

// bandOf finds the sub-band that holds the whole width of the channel.
func (r rules) bandOf(m Modem) (subBand, bool) {
	for _, b := range r.bands {
		if m.Frequency >= b.low+m.Bandwidth/2 && m.Frequency <= b.high-m.Bandwidth/2 {
			return b, true
		}
	}
	return subBand{}, false
}

// ledgerKey names a frequency's sub-band whatever the region, so that a detour
// through custom does not hide airtime from the sub-band it was spent in.
func ledgerKey(frequency int) string {
	for _, r := range regions {
		for _, b := range r.bands {
			if frequency >= b.low && frequency <= b.high {
				return b.name
			}
		}
	}
	return customRegion
}

func (b subBand) String() string {
	span := fmt.Sprintf("%s to %s MHz", megahertz(b.low), megahertz(b.high))
	if b.percent < 100 {
		span += fmt.Sprintf(" (%g %%)", b.percent)
	}
	return span
}

func megahertz(hz int) string { return strconv.FormatFloat(float64(hz)/1e6, 'f', -1, 64) }
