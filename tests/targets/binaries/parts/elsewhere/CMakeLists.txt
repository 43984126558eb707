# A second model counts too, from another folder and without the keyword.
sennet_add_model(sennet_two_model_player ${policy} NAME narrow OPTIONS --weights f16)
