"""A box-type substation: its 24 indicators in seven states, as a table or as a Modbus device."""

SCENARIO = "substation"
DESCRIPTION = "A box substation polled over Modbus: a breaker overheats, then the transformer fails"
