image: web:1
password: none
claim: false
port: 80
extra: ""
