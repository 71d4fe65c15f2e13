variable "$NAME" {
  description = "The use of $WHAT to aim for, as a percentage of what the pods request.$REMARK"
  type = number
  default = null

  # include whole_number NAME=$NAME LEAST=1
}
